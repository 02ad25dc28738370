#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# What make install lays down, in a scratch folder. make test-install goes on to
# a real system.

top=$(realpath "$(dirname "$0")/../..")
# shellcheck source=/dev/null
. "$KTAP_HELPERS"

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
root=$tmp/root
prefix=$root/opt/weir
export PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_PATH=$prefix/lib64/pkgconfig
export PATH=$prefix/bin:$PATH WEIR_DEVICE=$tmp/absent

staged()
{
	MAKEFLAGS='' flock "$top" make -s -C "$top" "$@" DESTDIR="$root" \
		PREFIX=/opt/weir LIBDIR=/opt/weir/lib64
}

installs()
{
	staged install install-tests
}

# Twice each, to try its guard.
headers_compile_alone()
{
	local header

	for header in "$top"/include/*.h linux/weir.h; do
		printf '#include <%s>\n' "${header#"$top"/include/}"{,} >"$tmp/alone"
		"$@" -Wall -Wextra -Werror -fsyntax-only -I"$prefix/include" "$tmp/alone" ||
			return
	done
}

headers_are_c11()
{
	headers_compile_alone gcc -std=c11 -pedantic -xc
}

headers_are_cxx()
{
	headers_compile_alone g++ -std=c++11 -xc++
}

# Which also shows that each is declared, with C linkage.
cxx_can_link_every_exported_call()
{
	local flags

	read -ra flags < <(pkg-config --cflags --libs weir)
	{
		(cd "$prefix/include" && printf '#include <%s>\n' *.h)
		nm -D --defined-only "$prefix/lib64/libweir.so" | awk -F'[ @]' \
			'$2 != "A" { print "auto use_" $3 " = &" $3 ";" }'
		echo 'int main() { return use_weir_open == nullptr; }'
	} >"$tmp/all.cc"
	g++ -o "$tmp/all" "$tmp/all.cc" "${flags[@]}" &&
		readelf -d "$tmp/all" | grep -F '[libweir.so.0]'
}

a_static_program_runs()
{
	local flags

	read -ra flags < <(pkg-config --static --cflags --libs weir)
	gcc -static -D_GNU_SOURCE -o "$tmp/static" "$top/examples/local_jobs.c" "${flags[@]}" &&
		"$tmp/static" 1000
}

tests_skip_without_the_module()
{
	local suite=$prefix/libexec/weir-kselftest

	"$suite/weir/queue_basic_test"
	(($? == 4)) && "$suite/run_kselftest.sh" >"$tmp/ktap" &&
		[[ $(grep -c '^ok .* # SKIP' "$tmp/ktap") == $(wc -l <"$suite/kselftest-list.txt") ]]
}

# completes WANTED WORD...
completes()
{
	local COMP_WORDS=(weir "${@:2}") COMP_CWORD=$(($# - 1))

	_weir weir "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	[[ ${COMPREPLY[*]} == "$1" ]] || ! echo "weir ${*:2}: got '${COMPREPLY[*]}'"
}

bash_completes()
{
	# shellcheck source=/dev/null
	. "$prefix/share/bash-completion/completions/weir"
	# shellcheck disable=SC2317 # the completion calls it
	weir()
	{
		if [[ $* == "ls --names" ]]; then
			printf '%s\n' jobs 'job;rm' mail
		elif [[ $* == "namespace ls" ]]; then
			echo shop
		else
			command weir "$@"
		fi
	}

	completes terminate term && completes queue create q &&
		completes --capacity create queue x --cap &&
		completes --timeout recv --time && completes 'jobs job\;rm' recv j &&
		completes mail create queue x --dead-letter m &&
		completes '' recv --count j && completes '' work jobs -- j &&
		completes '' nonsense '' && completes mail recv -n 3 -0 m &&
		completes mail recv --count = 3 m && completes mail rm jobs m &&
		completes mail schedule list m && completes '' drain jobs m &&
		completes '' create queue m && completes '' namespace add m &&
		completes shop namespace rm '' && completes root set jobs --group roo &&
		completes 'discard discard-oldest' set jobs --overflow = d &&
		completes 'shared kernel' create executor x --kind = &&
		completes caller-runs create executor x --policy c
}

bash_completes_every_command()
{
	local words

	# shellcheck source=/dev/null
	. "$prefix/share/bash-completion/completions/weir"
	while read -ra words; do
		completes --help "${words[@]}" --hel || return
	done < <(weir --help | sed -n 's/^  //p' | cut -c-16)
}

uninstall_leaves_no_file()
{
	staged uninstall && ! find "$root" ! -type d | grep .
}

cases=(
	installs headers_are_c11 headers_are_cxx cxx_can_link_every_exported_call
	a_static_program_runs tests_skip_without_the_module bash_completes
	bash_completes_every_command uninstall_leaves_no_file
)
ktap_print_header
ktap_set_plan ${#cases[@]}
for case in "${cases[@]}"; do
	if ("$case") >"$tmp/log" 2>&1; then
		ktap_test_pass "$case"
	else
		sed 's/^/# /' "$tmp/log"
		ktap_test_fail "$case"
	fi
done
ktap_finished
