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

test_iconv_handles()
{
	exits 0 "$build/examples/iconv_handles"
	shows "30 of 30 conversions right"
}

test_kill_workers()
{
	exits 0 "$build/examples/kill_workers" 50000
	shows "done 50000" "lost 0"
}

test_local_jobs()
{
	exits 0 "$build/examples/local_jobs" 100000
	shows "sent 100000" "retried 109" "done 99995" "set aside 5" "lost or twice 0"
}

test_producer()
{
	prints "1000 events arrived in order" "$sources/producer.py"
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
