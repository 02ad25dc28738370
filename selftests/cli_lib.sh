# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-only
#
# For the tests of the weir command. A case is a function named test_*. It runs
# under set -e, in an empty folder, and $q is a queue name of its own. Starting
# a program is slow in the guest, so these helpers keep to the shell's builtins.

# shellcheck source=/dev/null
. "${KTAP_HELPERS:-../kselftest/ktap_helpers.sh}"

# Seconds before a wait counts as a hang. No passing case comes near it.
patience=60
nobody=65534

fail()
{
	echo "$*" >&2
	exit 1
}

# same GOT WANTED
same()
{
	[[ $1 == "$2" ]] || fail "got ${1@Q}, wanted ${2@Q}"
}

# contains TEXT PART
contains()
{
	[[ $1 == *"$2"* ]] || fail "${1@Q} lacks ${2@Q}"
}

# lines LINE...: the text of those lines.
lines()
{
	printf '%s\n' "$@"
}

# exits STATUS COMMAND...: leaves its output in $out and $err, and in files of
# those names.
exits()
{
	local status=0

	"${@:2}" >out 2>err || status=$?
	{ out=$(<out) err=$(<err); } 2>/dev/null
	((status == $1)) || fail "'${*:2}' exited with $status, not $1: $err"
}

# prints TEXT COMMAND...: it succeeds, and says nothing else.
prints()
{
	exits 0 "${@:2}"
	same "$out" "$1"
	same "$err" ""
}

# refuses STATUS PART COMMAND...: it fails with a report that has PART.
refuses()
{
	exits "$1" "${@:3}"
	[[ $err == "weir: "* ]] || fail "'${*:3}' reported ${err@Q}"
	contains "$err" "$2"
}

eventually()
{
	local deadline=$((SECONDS + patience))

	until ("$@") 2>/dev/null; do
		((SECONDS < deadline)) || fail "waited in vain for: $*"
		read -rt 0.02 -u "$never" || true
	done
}

# has FIELD=VALUE...: what weir stat shows for $q.
has()
{
	local -A shown
	local field value pair

	while read -r field value; do
		shown[$field]=${value% (*)}
	done < <(weir stat "$q")
	for pair; do
		field=${pair%%=*}
		same "$field=${shown[$field]-}" "$pair"
	done
}

# create [OPTION...]: makes $q.
create()
{
	weir create queue "$q" "$@"
}

# put MESSAGE...
put()
{
	lines "$@" | weir send "$q"
}

# holds MESSAGE...: $q has just these, in this order. It is left empty.
holds()
{
	exits 124 weir recv "$q" --timeout 0
	same "$out" "$(lines "$@")"
}

# start COMMAND...: in the background as $pid, and without ignoring SIGINT.
start()
{
	set -m
	"$@" <&0 &
	pid=$!
	set +m
}

# ends STATUS [PID]
ends()
{
	local status=0

	eventually is_dead "${2:-$pid}"
	wait "${2:-$pid}" || status=$?
	same "status $status" "status $1"
}

is_dead()
{
	[[ ! -e /proc/$1 ]] || in_state "$1" Z
}

# in_state PID LETTER
in_state()
{
	[[ $(<"/proc/$1/stat") == *") $2 "* ]]
}

# stays_asleep PID: nothing wakes it for a while.
stays_asleep()
{
	local before

	in_state "$1" S || return
	before=$(grep ctxt_switches "/proc/$1/status")
	# This is the span that is observed, not a wait for something.
	read -rt 0.7 -u "$never" || true
	in_state "$1" S && [[ $(grep ctxt_switches "/proc/$1/status") == "$before" ]]
}

# file_has FILE PART
file_has()
{
	contains "$(<"$1")" "$2"
}

as_nobody()
{
	setpriv --reuid "$nobody" --regid "$nobody" --groups weir "$@"
}

# on_terminal LINE: runs it, and copies what the terminal shows to the output.
on_terminal()
{
	SHELL=/bin/sh script --quiet --return --command "$1" /dev/null </dev/null
}

# Those of every case so far.
remove_objects()
{
	local names

	mapfile -t names < <(weir ls --names | grep "^cli$$-")
	((!${#names[@]})) || weir rm --force "${names[@]}"
}

run_case()
{
	set -eE
	shopt -s inherit_errexit
	trap 'echo "line $LINENO: $BASH_COMMAND failed" >&2' ERR
	trap 'kill -KILL $(jobs -p) 2>/dev/null || true' EXIT
	cd "$2"
	"$1"
}

run_cases()
{
	local cases case root line number=0

	mapfile -t cases < <(compgen -A function test_)
	root=$(mktemp -d)
	chmod 755 "$root"
	mkdir "${cases[@]/#/$root/}"
	mkfifo "$root/never"
	exec {never}<>"$root/never"

	ktap_print_header
	ktap_set_plan ${#cases[@]}
	for case in "${cases[@]}"; do
		q=cli$$-$((++number))
		# Not in a condition, where set -e would have no effect.
		(run_case "$case" "$root/$case") >"$root/log" 2>&1 </dev/null
		# shellcheck disable=SC2181
		if (($?)); then
			while IFS= read -r line; do
				echo "# $line"
			done <"$root/log"
			ktap_test_fail "${case#test_}"
		else
			ktap_test_pass "${case#test_}"
		fi
	done

	[[ ! -e ${WEIR_DEVICE:-/dev/weir} ]] || remove_objects
	rm -rf "$root"
	ktap_finished
}
