#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# weir schedule add, list and rm, and the example of a kernel timer.

# shellcheck source=cli_lib.sh
. "$(dirname "$0")/cli_lib.sh"

# The suite runs from build/kselftest/weir.
build=$(realpath "$(dirname "$0")/../..")

test_adds_lists_and_removes()
{
	create --capacity 2
	prints "" weir schedule add "$q" beat tick --every 5ms
	prints "" weir schedule add "$q" later $'é\xff\e' --after 1h
	prints "$(lines tick tick tick)" weir recv "$q" --count 3
	refuses 1 "exists already" weir schedule add "$q" beat --every 1s
	exits 0 weir schedule list
	contains "$(tr -s ' ' <out)" "$q beat 0.005s "
	contains "$out" "  é??"
	refuses 1 "no such timer" weir schedule rm "$q" missing beat
	exits 0 weir schedule list "$q" --json
	contains "$out" "[{\"object\":\"$q\",\"timer\":\"later\",\"uid\":0,\"period_ns\":0,"
	contains "$out" '"message":"é?\u001b"}]'
	refuses 2 "say when" weir schedule add "$q" never
}

test_heartbeat_example()
{
	exits 0 "$build/examples/heartbeat"
	contains "$out" "listener 2: beat 5"
}

run_cases
