#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# weir drain, and its example.

# shellcheck source=cli_lib.sh
. "$(dirname "$0")/cli_lib.sh"

# The suite runs from build/kselftest/weir.
build=$(realpath "$(dirname "$0")/../..")

test_drains_and_rotates_with_no_process_left()
{
	chmod 777 .
	as_nobody weir create queue "$q"
	prints "" as_nobody weir drain "$q" log
	put one two
	eventually file_has log two
	mv log $'old\e'
	exits 0 weir drain "$q" --status
	contains "$out" "file        $PWD/old?"$'\n'
	prints "" weir drain "$q" log --raw --sync 1s
	put three four
	exits 0 weir drain "$q" --flush --json --stop
	contains "$out" '"state":"running","error":null,"framing":"raw"'
	contains "$out" '"sync_ns":1000000000,"uid":0,"messages":4,"bytes":17,"syncs":1'
	same "$(<$'old\e')" "$(lines one two)"
	same "$(<log)" threefour
	refuses 1 "no drain" weir drain "$q" --flush
}

test_refusals()
{
	create --capacity 4
	refuses 2 "give a FILE" weir drain "$q"
	refuses 2 "never, always or a time" weir drain "$q" log --sync soon
	refuses 1 "cannot open" weir drain "$q" missing/log
	refuses 1 "regular file" weir drain "$q" /dev/null
}

test_crash_log_example()
{
	exits 0 "$build/examples/crash_log"
	contains "$out" "drain kept 10000 of 10000 lines"
}

run_cases
