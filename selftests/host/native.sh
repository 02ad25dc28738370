# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Runs the tests of local queues on the host, with no module and no guest.

# shellcheck source=/dev/null
. "$KTAP_HELPERS"

# Any report ends its case at once, and so fails it.
export TSAN_OPTIONS=halt_on_error=1:abort_on_error=1
export ASAN_OPTIONS=abort_on_error=1
export UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1

# Joins the KTAP of several programs into one, with the sum of their plans. A
# program that fails without blaming a case is a failed case itself.
join_ktap()
{
	awk '
	/^TAP version/ { next }
	/^1\.\.[0-9]+/ { planned += substr($1, 4); next }
	/^PROGRAM / { program = $2; blamed = 0; next }
	/^STATUS / {
		if ($2 && !blamed) {
			print "not ok " ++seen " " program " ended with status " $2
			planned++
			failed = 1
		}
		next
	}
	/^not ok [0-9]/ { blamed = failed = 1 }
	/^(not )?ok [0-9]/ { sub(/[0-9]+ /, ++seen " " program ".") }
	{ print; fflush() }
	END { print "1.." planned + 0; exit failed || planned != seen }'
}

# run_native FLAVOUR, which is one of native.mk's
run_native()
{
	local top program

	top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
	ktap_print_header
	MAKEFLAGS='' make -s -j"$(nproc)" -C "$top/selftests" "native-$1" ||
		ktap_exit_fail_msg "the $1 build failed"
	while read -r program; do
		echo "PROGRAM ${program##*/}"
		# Older sanitizers crash where addresses are very random.
		setarch -R "$program" </dev/null 2>&1
		printf '\nSTATUS %d\n' $?
	done <"$top/build/native/$1/programs" | join_ktap
}
