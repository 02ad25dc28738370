#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2317 # the cases are called by name
#
# The manual pages, as make install-man leaves them.

# shellcheck source=/dev/null
. "$KTAP_HELPERS"

cd "$(dirname "$(realpath "$0")")/../.." || exit
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root="$scratch/a root"
man=$root/usr/share/man
export LC_ALL=C.UTF-8 MANWIDTH=80

make_target()
{
	MAKEFLAGS='' make -s "$1" DESTDIR="$root" PREFIX=/usr >/dev/null
}

# Each case prints what is wrong.

every_call_is_described()
{
	local symbol symbols

	symbols=$(nm -D --defined-only build/libweir.so | awk '$2 == "T" { sub(/@.*/, ""); print $3 }')
	[[ $symbols == *weir_open* ]] || echo "nm shows no weir_open"
	for symbol in $symbols; do
		# An entry is .TP, a line of names, and text.
		grep -qzP "\n\.TP 4\n.*\\\\fB$symbol\\\\fR\(\).*\n[^.]" "$man/man3/$symbol.3" ||
			echo "$symbol() needs a comment in its header"
	done
}

a_page_has_its_types_and_rules()
{
	local text part

	text=$(man -M "$man" 3 weir_executor_submit | tr -s ' \n' ' ')
	for part in '#include <weir_executor.h>' 'struct weir_task {' 'struct weir_buf {' \
		'The timeout is for room' 'Otherwise the policy decides' 'Timeouts are relative'; do
		[[ $text == *"$part"* ]] || echo "weir_executor_submit(3) lacks '$part'"
	done
}

every_command_and_option_is_shown()
{
	local text command option

	text=$(MANWIDTH=200 man -M "$man" 1 weir)
	build/weir --help | grep -oP '^  \K[a-z]+( [a-z]+)?' | while read -r command; do
		[[ $text == *"weir $command [OPTION...]"* ]] || echo "weir(1) lacks '$command'"
		# shellcheck disable=SC2086 # a name may have two words
		for option in $(build/weir $command --help | grep -oP '^ +(-., )?\K--[\w-]+'); do
			[[ $text == *"$option"* ]] || echo "weir(1) lacks '$command $option'"
		done
	done
}

man_gives_no_warning()
{
	find "$man" -type f -print0 | xargs -0 -n8 -P"$(nproc)" man --warnings -l >"$scratch/text"
	grep -E '\]\(|^ *\| |```|<!--|\\f[BIR]' "$scratch/text"
}

lexgrog_finds_every_name()
{
	local page name found

	found=$(find "$man" -type f -exec lexgrog {} +) || echo "lexgrog failed"
	for page in "$man"/man{1/weir.1,4/weir.4,7/weir.7} "$man"/man?/*; do
		name=${page##*/}
		[[ -f $page && $found == *"\"${name%.?} - "* ]] || echo "no summary of $name"
	done
}

uninstall_leaves_nothing()
{
	make_target uninstall-man
	find "$root" ! -type d
}

cases=(every_call_is_described a_page_has_its_types_and_rules every_command_and_option_is_shown
	man_gives_no_warning lexgrog_finds_every_name uninstall_leaves_nothing)

ktap_print_header
make_target install-man || ktap_exit_fail_msg "make install-man failed"
ktap_set_plan ${#cases[@]}
for name in "${cases[@]}"; do
	"$name" 2>&1 | sed 's/^/# /' >"$scratch/faults"
	cat "$scratch/faults"
	ktap_test_result "$name" test ! -s "$scratch/faults"
done
ktap_finished
