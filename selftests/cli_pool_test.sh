#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The weir command on pools, bound queues and topics.

# shellcheck source=cli_lib.sh
. "$(dirname "$0")/cli_lib.sh"

# create_pool [OPTION...]: makes $pool.
create_pool()
{
	pool=$q.pool
	weir create pool "$pool" "$@"
}

test_create_and_set_a_pool()
{
	prints "" weir create pool "$q" --capacity 2 --max-capacity 4 \
		--buf-size 8KiB --lazy --scrubbed --mode 640 --group "$nobody"
	prints "" weir create pool "$q" --if-missing --capacity 9
	has type=pool capacity=2 max_capacity=4 buf_size=8192 \
		flags=fair,lazy,scrubbed mode=0640 gid="$nobody" holders=-
	prints "" weir set "$q" --capacity 3 --mode 0600
	refuses 1 "" weir set "$q" --overflow reject --capacity 4
	has capacity=3 mode=0600
}

test_types_are_told_apart()
{
	create_pool --capacity 3
	weir create topic "$q"
	exits 0 weir ls
	[[ $out =~ $q\ +topic\ +0600\ +64\  ]]
	[[ $out =~ $pool\ +pool\ +0600\ +3\ +0\ +0\  ]]
	refuses 1 topic weir send "$q" a
	refuses 1 pool weir publish "$pool" a
	refuses 1 "is a pool" weir terminate "$pool"
	refuses 2 "choose --pool or --topic" \
		weir create queue "$q.both" --pool "$pool" --topic "$q"
	prints "" weir rm "$q" "$pool"
}

test_a_bound_queue_carries_lines()
{
	create_pool --capacity 2 --buf-size 4 --mode 644
	create --pool "$pool" --priorities 2 --mode 666
	refuses 1 "limit of 4 bytes" weir send "$q" abcde
	refuses 1 pool as_nobody weir send "$q" a
	put abcd
	weir send "$q" --priority 1 b
	refuses 124 "" weir send "$q" c --timeout 1ms
	has pool="$pool" flags=bound sent=2
	refuses 1 "buffers out" weir rm "$pool"
	prints "$(lines b abcd)" as_nobody weir recv "$q" --count 2
	q=$pool has free=2
}

test_a_refused_line_frees_its_buffer()
{
	create_pool --capacity 2
	create --pool "$pool" --capacity 1 --overflow reject
	refuses 1 "1 sent, 0 dropped, 2 rejected" \
		weir send "$q" --timeout 0 <<<$'a\nb\nc'
	weir set "$q" --overflow discard
	refuses 0 dropped weir send "$q" d
	q=$pool has free=1 carried=1 reclaimed=0
}

test_stat_shows_who_holds_a_buffer()
{
	create_pool
	create --pool "$pool" --capacity 1
	start weir send "$q" <<<$'a\nb'
	eventually has waiting_senders=1
	exits 0 weir stat "$pool"
	[[ $out =~ holders\ +buffer\ [0-9]+:\ pid\ $pid\ for\ [0-9] ]]
	exits 0 weir stat "$pool" --json
	[[ $out =~ \"holders\":\[\{\"index\":[0-9]+,\"pid\":$pid,\"held_ns\":[0-9]+\}\] ]]
}

test_every_subscriber_gets_every_message()
{
	weir create topic "$q"
	weir publish "$q" unheard
	weir create queue "$q.named" --topic "$q"
	start weir subscribe "$q" -0 --capacity 1 >live
	eventually has type=topic subscribers=2
	weir publish "$q" <<<$'a\n\nc'
	weir terminate "$q"
	ends 0
	cmp live <(printf 'a\0\0c\0')
	prints "$(lines a "" c)" weir recv "$q.named"
	local topic=$q
	q=$q.named has type=queue topic="$topic"
	refuses 1 terminated weir publish "$q" late
}

test_a_topic_can_be_fair_and_for_one_sender()
{
	weir create topic "$q" --fair --one-sender
	has flags=fair,one-sender
}

test_a_named_subscription_lasts()
{
	create_pool
	weir create topic "$q" --pool "$pool"
	exits 124 weir subscribe "$q" --name "$q.sub" --timeout 0 \
		--capacity 2 --overflow discard-oldest
	weir publish "$q" <<<$'a\nb\nc'
	prints "$(lines b c)" weir subscribe "$q" --name "$q.sub" --count 2
	refuses 1 reject weir subscribe "$q" --overflow reject --timeout 0
	q=$pool has free=16
}

test_create_and_set_an_executor()
{
	prints "" weir create executor "$q" --core-workers 0 --max-workers 3 \
		--keep-alive 2s --capacity 0 --policy caller-runs --grow-first \
		--max-tasks 50 --max-deliveries 2 --payload-size 1KiB \
		--reply-size 8 --mode 620 --group "$nobody"
	prints "" weir create executor "$q" --if-missing --capacity 9
	has type=executor kind=shared core_workers=0 max_workers=3 capacity=0 \
		keep_alive_ns=2000000000 policy=caller-runs flags=grow-first \
		max_tasks=50 max_deliveries=2 payload_size=1024 reply_size=8 \
		mode=0620 gid="$nobody"
	prints "" weir set "$q" --core-workers 2 --max-workers 4 --capacity 7 \
		--keep-alive 0 --policy abort --mode 600 --group root
	refuses 1 "" weir set "$q" --capacity 8 --core-workers 5
	refuses 2 "no --overflow" weir set "$q" --overflow reject
	has core_workers=2 max_workers=4 capacity=7 keep_alive_ns=0 \
		policy=abort mode=0600 gid=0
	refuses 1 "" weir create executor "$q.big" --payload-size 4GiB
	weir create queue "$q.queue"
	refuses 2 "not an executor" weir set "$q.queue" --policy abort
}

test_an_executor_is_shut_down_and_removed()
{
	weir create executor "$q" --capacity 5
	weir schedule add "$q" once --task resize --after 0
	eventually has queued=1 accepted=1
	exits 0 weir ls
	[[ $out =~ $q\ +executor\ +0600\ +5\ +1\ +0\  ]]
	prints "" weir terminate "$q"
	has flags=terminated queued=1
	refuses 1 "still has tasks" weir rm "$q"
	prints "" weir rm --force "$q"
}

test_a_kernel_executor_runs_tasks()
{
	create_pool
	weir create executor "$q" --kind kernel --pool "$pool"
	weir schedule add "$q" once --task nop --after 0
	eventually has kind=kernel pool="$pool" completed=1 failed=0
	prints "" weir rm "$q"
}

run_cases
