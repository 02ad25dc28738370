#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Runs every example. Each checks its own result too.

# shellcheck source=cli_lib.sh
. "$(dirname "$0")/cli_lib.sh"

# The suite runs from build/kselftest/weir.
build=$(realpath "$(dirname "$0")/../..")
sources=$build/../examples

# shows LINE...: the output has each, whatever the spaces between its words.
shows()
{
	local line squeezed

	squeezed=$(tr -s ' ' <out)
	for line; do
		contains $'\n'"$squeezed"$'\n' $'\n'"$line"$'\n'
	done
}

test_checksum_files()
{
	prints "6 of 6 checksums right" "$build/examples/checksum_files"
	printf 123456789 >digits
	prints "e3069283  digits" "$build/examples/checksum_files" digits
}

test_crash_log()
{
	exits 0 "$build/examples/crash_log" .
	shows "drain kept 10000 of 10000 lines"
}

test_disk_writer()
{
	exits 0 "$build/examples/disk_writer"
	shows "5000 of 5000 records written in order"
}

test_disk_writer_futures()
{
	exits 0 "$build/examples/disk_writer_futures"
	shows "1000 sends accepted before the end" "1000 of 1000 records written in order"
}

test_frame_pipeline()
{
	exits 0 "$build/examples/frame_pipeline" 12
	shows "captured 12" "damaged 0" "last shown 12" "buffers free 6"
}

test_game_levels()
{
	prints "12 matches, each on a new level that can be won" "$build/examples/game_levels"
}

test_heartbeat()
{
	exits 0 "$build/examples/heartbeat"
	shows "listener 1: beat 5" "listener 2: beat 5"
}

test_iconv_handles()
{
	exits 0 "$build/examples/iconv_handles"
	shows "30 of 30 conversions right"
}

test_kill_borrowers()
{
	exits 0 "$build/examples/kill_borrowers" pool 8
	shows "buffers lost 0"
	exits 0 "$build/examples/kill_borrowers" kernel 8
	shows "buffers lost 0" "tasks lost 0"
}

test_kill_workers()
{
	exits 0 "$build/examples/kill_workers" 50000
	shows "done 50000" "lost 0"
}

test_live_config()
{
	lines "jobs.capacity = 64" "work.time = 1ms" >settings.properties
	exits 0 "$build/examples/live_config" settings.properties 20
	shows "the queue has room for 64, by these settings:" "20 of 20 jobs done, 0 refused"
}

test_local_jobs()
{
	exits 0 "$build/examples/local_jobs" 100000
	shows "sent 100000" "retried 109" "done 99995" "set aside 5" "lost or twice 0"
}

test_pipeline()
{
	prints "2000 of 2000 lines written in order" "$build/examples/pipeline" factors
	file_has factors "1000001: 101 9901"
}

test_prefork_server()
{
	exits 0 "$build/examples/prefork_server"
	shows "400 of 400 requests answered, through 8 segfaults"
	contains "$out" "the poison request crashed 3 workers"
}

test_producer()
{
	prints "1000 events arrived in order" "$sources/producer.py"
}

test_switchboard()
{
	exits 0 "$build/examples/switchboard"
	shows "Ada heard all 6 lines in order" "Grace heard all 6 lines in order"
}

test_uring_server()
{
	prints "1000 requests of 4 clients answered" "$build/examples/uring_server"
}

test_uv_loop()
{
	prints "1000 readings, with a sum of 500500" "$build/examples/uv_loop"
}

test_no_example_is_left_out()
{
	local file

	for file in "$sources"/*.{c,py}; do
		file=${file##*/}
		declare -F "test_${file%.*}" || fail "no case runs $file"
	done
}

run_cases
