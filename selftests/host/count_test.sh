#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Tests of count.awk: no way of going wrong may end in "0 failed" and status 0.

# shellcheck source=/dev/null
. "$KTAP_HELPERS"

# expect NAME "PASSED FAILED STATUS" LINE...
expect()
{
	local got passed failed status

	got=$(printf '%s\n' "${@:3}" | awk -f "$(dirname "$0")/../count.awk")
	status=$?
	read -r passed _ failed _ <<<"${got##*$'\n'}"
	if [[ "$passed $failed $status" == "$2" ]]; then
		ktap_test_pass "$1"
	else
		ktap_print_msg "wanted $2, got $passed $failed $status"
		ktap_test_fail "$1"
	fi
}

start='# selftests: weir: t'
good='ok 1 selftests: weir: t'
bad="not $good # exit=1"

ktap_print_header
ktap_set_plan 9

expect "cases count, not programs" "2 0 0" \
	"$start" '# 1..2' '# ok 1 a' '# ok 2 b' "$good"
expect "a failure counts once" "1 1 1" \
	"$start" '# 1..2' '# ok 1 a' '# not ok 2 b' "$bad"
expect "a skip fails" "0 1 1" "$start" '# 1..1' '# ok 1 a # SKIP' "$good"
expect "cases lost to a crash fail" "1 2 1" "$start" '# 1..3' '# ok 1 a' "$bad"
expect "a missing plan fails" "1 1 1" "$start" '# ok 1 a' "$good"
expect "a bad status fails" "1 1 1" "$start" '# 1..1' '# ok 1 a' "# x$bad"
expect "a program that never ends fails" "1 1 1" "$start" '# 1..1' '# ok 1 a'
expect "a guest's failure fails" "1 1 1" \
	"$start" '# 1..1' '# ok 1 a' "$good" 'Bail out! The guest failed'
expect "no tests is a failure" "0 0 1"

ktap_finished
