#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# weir cron next and weir schedule run.

# shellcheck source=cli_lib.sh
. "$(dirname "$0")/cli_lib.sh"

every_second='* * * * * *'

test_cron_next_needs_no_device()
{
	export WEIR_DEVICE=$PWD/none TZ=Asia/Tokyo
	prints "$(lines 2026-03-29T03:00:00+02:00 2026-03-30T02:30:00+02:00)" \
		weir cron next '30 2 * * *' --zone Europe/Paris \
		--from 2026-03-28T12:00:00Z --count 2
	prints 2026-01-02T00:00:00+09:00 weir cron next @daily --from 2026-01-01
}

test_cron_next_refuses_bad_input()
{
	refuses 2 "hour field '25'" weir cron next '0 25 * * *'
	refuses 2 "--from" weir cron next @daily --from tomorrow
}

test_schedule_run_publishes_and_counts()
{
	weir create topic "$q"
	start weir subscribe "$q" --count 2 >got
	eventually has subscribers=1
	exits 0 weir schedule run "$q" "$every_second" 'a b' --count 2 --zone UTC
	ends 0
	same "$(<got)" "$(lines 'a b' 'a b')"
	has sent=2
}

test_schedule_run_waits_for_room_and_ends_with_its_queue()
{
	create --capacity 1
	put first
	start weir schedule run "$q" "$every_second" tick 2>log
	eventually file_has log "is full; waiting"
	weir terminate "$q"
	ends 1
	file_has log terminated
}

test_schedule_run_refuses_at_once()
{
	create --msg-size 4
	refuses 1 "longer than" weir schedule run "$q" @yearly 12345
	refuses 2 "never fire" weir schedule run "$q" '0 0 30 2 *' x
}

run_cases
