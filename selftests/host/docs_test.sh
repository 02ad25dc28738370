#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Compiles each C block of the README and the guides, runs those that are whole
# programs, and follows the links. docs/contributing.md has the convention.

# shellcheck source=/dev/null
. "$KTAP_HELPERS"

here=$(dirname "$(realpath "$0")")
cd "$here/../.." || exit
scratch=$(mktemp -d -p "$PWD/build")
trap 'rm -rf "$scratch"' EXIT
pages=(README.md docs/*.md)
cflags=(-std=gnu11 -Wall -Wextra -Werror -Wno-unused-parameter -Iinclude -Iinclude/uapi)
shopt -s nullglob

# check NAME COMMAND...
check()
{
	if "${@:2}" >"$scratch/log" 2>&1; then
		ktap_test_pass "$1"
	else
		sed 's/^/# /' "$scratch/log"
		ktap_test_fail "$1"
	fi
}

compile_fragments()
{
	local headers=(include/*.h) source fragments=()

	for source in "$scratch"/*.c; do
		[[ -e ${source%.c}.setup ]] || fragments+=("$source")
	done
	((${#fragments[@]})) || return
	printf '%s\0' "${fragments[@]}" | xargs -0 -n4 -P"$(nproc)" \
		cc "${cflags[@]}" -Wno-unused -D_GNU_SOURCE -fsyntax-only -I"$here" \
		"${headers[@]/#/-include}"
}

# run PROGRAM...: leaves each one's output beside it, and a mark if it succeeded.
run()
{
	local program

	for program; do
		(cd "$(mktemp -d "$program.XXX")" &&
			bash -e "$program.setup" && timeout 20 "$program") >"$program.out" 2>&1 &&
			touch "$program.ok"
	done
	true
}

# Named objects would keep the module loaded.
run_in_guest()
{
	((!$#)) || selftests/vm/run --timeout 120 --output "$scratch" bash -c \
		"$(declare -f run)"'; run "$@"; weir ls --names | xargs -r weir rm --force' bash "$@"
}

ran_as_shown()
{
	cat "$1.out"
	[[ -e $1.ok ]] && { [[ ! -e $1.prints ]] || diff "$1.prints" "$1.out"; }
}

# Prints the anchors of a page's headings, as GitHub makes them.
anchors()
{
	# shellcheck disable=SC2016
	sed -n '/^```/,/^```/d; s/^#\+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

follow_links()
{
	local page link file status=0

	while IFS=: read -r page link; do
		file=${link%%#*}
		file=${file:+$(dirname "$page")/$file}
		file=${file:-$page}
		if [[ ! -e $file ]] ||
			[[ $link == *#* && $'\n'$(anchors "$file")$'\n' != *$'\n'"${link#*#}"$'\n'* ]]; then
			echo "$page: nothing is at $link"
			status=1
		fi
	done < <(grep -oP '\]\(\K[^):\s]+(?=\))' "${pages[@]}" | sort -u)
	return $status
}

find_calls()
{
	local known

	known=$(grep -rohP '\bweir_\w+\(' include kmod libuser | sort -u)
	! grep -noP '(?<=`)weir_\w+\(' "${pages[@]}" | grep -vF "$known"
}

ktap_print_header
"$here/extract-examples" "$scratch" "${pages[@]}" || ktap_exit_fail_msg "cannot read the pages"
programs=("$scratch"/*.setup)
programs=("${programs[@]%.setup}")
((${#programs[@]})) || ktap_exit_fail_msg "the pages show no program"
ktap_set_plan $((3 + ${#programs[@]}))

in_guest=()
for program in "${programs[@]}"; do
	cc "${cflags[@]}" -o "$program" "$program.c" build/libweir.a -luring -pthread \
		2>"$program.out" || continue
	if grep -qF 'weir_open(' "$program.c"; then
		in_guest+=("$program")
	else
		run "$program"
	fi
done
run_in_guest "${in_guest[@]}" &
guest=$!

check "links lead somewhere" follow_links
check "the calls that are named exist" find_calls
check "fragments compile" compile_fragments

wait $guest || ktap_exit_fail_msg "the guest failed"
for program in "${programs[@]}"; do
	check "the program at ${program##*/} runs" ran_as_shown "$program"
done
ktap_finished
