#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # the guest expands its own scripts
#
# Tests of selftests/vm/run. A boot takes seconds, so cases share them.

top=$(realpath "$(dirname "$0")/../..")
# shellcheck source=/dev/null
. "$KTAP_HELPERS"

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
mkdir "$tmp/a folder"
cd "$tmp/a folder" || exit

vm()
{
	"$top/selftests/vm/run" "$@" >"$tmp/out" 2>"$tmp/err"
	status=$?
}

# expect NAME WANTED GOT
expect()
{
	if [[ $2 == "$3" ]]; then
		ktap_test_pass "$1"
	else
		ktap_print_msg "wanted ${2@Q}, got ${3@Q}"
		sed 's/^/# /' "$tmp/err"
		ktap_test_fail "$1"
	fi
}

# expect_failure NAME STATUS TEXT
expect_failure()
{
	expect "$1" "$2 $3" "$status $(grep -oFm1 -e "$3" "$tmp/err")"
}

ktap_print_header
ktap_set_plan 18

awkward=('' 'a  b' "it's" '"$HOME" `x` \ *' $'two\nlines' --kernel é)
head -c 1000000 /dev/urandom >random
vm --output "$tmp/results, new" sh -c '
	results=$1; shift
	printf "%s\0" "$@" >"$results/arguments"
	pwd >"$results/folder"
	ls /sys/class/net >"$results/net"
	ls -A /tmp >"$results/tmp"
	touch /tmp/new && stat -c "%U:%G %a" /dev/weir >"$results/device"
	weir create queue leftover >/dev/null; echo $? >"$results/weir"
	touch new 2>/dev/null
	cat random
	echo to stderr >/dev/stderr
	setsid sleep 1000 3</dev/weir &
	exit 42' sh "$tmp/results, new" "${awkward[@]}"
result()
{
	cat "$tmp/results, new/$1"
}
mapfile -d '' arguments < <(result arguments)

expect "the status comes back, despite leftovers" 42 "$status"
expect "arguments arrive unchanged" "${awkward[*]@Q}" "${arguments[*]@Q}"
expect "standard output is unchanged" "$(cksum <random)" "$(cksum <"$tmp/out")"
expect "standard error is kept apart" "to stderr" "$(tail -n1 "$tmp/err")"
expect "the folder is the same" "$(pwd -P)" "$(result folder)"
expect "the host's files are read-only" random "$(ls)"
expect "there is no network card" lo "$(result net)"
expect "the module is loaded" "root:weir 660" "$(result device)"
expect "weir is on PATH" 0 "$(result weir)"
# It may hold the way to this folder, and to the checkout.
ours=$(printf '%s\n' "$tmp" "$top" | sed -n 's|^/tmp/\([^/]*\).*|\1|p' | sort -u)
expect "/tmp has nothing else of the host's" "$ours" "$(result tmp | sort)"

vm --timeout 2 sh -c 'echo early; sleep 1000'
expect "the time limit ends the command" "124 early" "$status $(<"$tmp/out")"

vm sh -c 'echo "<4>WARNING: CPU: 0 PID: 1 at nowhere.c:1" >/dev/kmsg'
expect_failure "a kernel warning fails the run" 125 nowhere.c:1

vm sh -c 'echo c >/proc/sysrq-trigger'
expect_failure "a panic fails the run" 125 "Kernel panic"

# The runner cannot remove a name if its weir command does nothing.
vm sh -c 'weir create queue pin; mount --bind /bin/true "$(command -v weir)"'
expect_failure "a failed rmmod fails the run" 125 rmmod

vm no-such-command
expect_failure "a missing command is named" 127 no-such-command

vm --kernel oldest true
expect_failure "an unknown kernel is refused" 125 "no kernel 'oldest'"
vm --timeout soon true
expect_failure "a bad time limit is refused" 125 "not 'soon'"
vm
expect_failure "no command prints the usage" 125 usage:

ktap_finished
