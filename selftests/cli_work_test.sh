#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# weir work.
# shellcheck disable=SC2016 # quoted scripts are for another shell

# shellcheck source=cli_lib.sh
. "$(dirname "$0")/cli_lib.sh"

# A job that notes its PID in MESSAGE.pid, and then exits with the status that
# release() gives it.
gated=(sh -c 'echo $$ >"$0.pid"; read -r status <"$0.gate"; exit "$status"' {})

# put_gated MESSAGE...
put_gated()
{
	mkfifo "${@/%/.gate}"
	put "$@"
}

# release MESSAGE STATUS
release()
{
	eventually test -s "$1.pid"
	: >"$1.pid"
	echo "$2" >"$1.gate"
}

# work [OPTION...] -- COMMAND...
work()
{
	weir work "$q" --until-empty "$@"
}

test_the_message_is_a_line_of_input()
{
	create
	put a "" c
	exits 0 work -- cat
	cmp out <(lines a "" c)
	printf 'd\n\0e' | weir send "$q" --raw
	exits 0 work -0 -- cat
	cmp out <(printf 'd\n\0e\0')
	has acked=4 queued=0
	prints "" work -- false
}

test_the_message_is_an_argument_and_no_shell_sees_it()
{
	local message='$(touch x); "*" {}'

	create
	put "$message" ""
	prints "[$message][<$message|$message>][-P][][<|>][-P]" \
		work -- printf '[%s]' {} '<{}|{}>' -P
	put true
	refuses 127 {} work -- {}
}

test_a_message_that_cannot_be_an_argument_fails_alone()
{
	create --capacity 4 --msg-size 4MiB --max-deliveries 1
	printf 'a\0b\n%3000000s\nc\n' long | weir send "$q"
	refuses 123 NUL work -- echo {}
	contains "$err" "so long"
	same "$out" c
	has set_aside=2 acked=1
}

test_a_large_unread_message_blocks_nothing()
{
	create --capacity 2 --msg-size 1MiB
	printf '%1000000s\n' a b | weir send "$q"
	start weir work "$q" -P 2 -- sleep infinity
	eventually has held=2
	kill -INT "$pid"
	ends 130
	prints "$(lines 1000001 1000001)" work -- wc -c
}

test_failures_back_off_and_are_given_up()
{
	create --max-deliveries 3
	put bad good
	refuses 123 "status 1 on delivery 1; retrying in 100ms" work -- grep good
	contains "$err" "delivery 2; retrying in 200ms"
	contains "$err" "delivery 3; giving up"
	has acked=1 redelivered=2 set_aside=1
}

test_a_retry_is_delayed()
{
	create --max-deliveries unlimited
	put a
	start weir work "$q" -- false
	eventually has delayed=1
}

test_a_retry_that_succeeds_is_no_failure()
{
	create
	put a
	refuses 0 "killed by signal 9" \
		work -- sh -c '[ -e tried ] || { : >tried; kill -9 $$; }'
	has acked=1 redelivered=1
}

test_a_dead_letter_counts_as_given_up()
{
	weir create queue "$q.dead"
	create --max-deliveries 1 --dead-letter "$q.dead"
	put a
	exits 123 work -- false
	prints a weir recv "$q.dead" --count 1
}

test_a_command_that_cannot_start_costs_no_delivery()
{
	create --max-deliveries 1
	put a b
	refuses 127 ./absent weir work "$q" -P 2 -- ./absent
	refuses 126 /dev/null weir work "$q" -- /dev/null
	holds a b
}

test_it_holds_one_message_for_each_slot()
{
	create
	put_gated a b c
	start weir work "$q" -P 2 --until-empty -- "${gated[@]}"
	eventually test -s a.pid -a -s b.pid
	eventually stays_asleep "$pid"
	has held=2 queued=1
	release b 0
	release c 0
	eventually has acked=2 held=1
	release a 0
	ends 0
	has acked=3
}

test_it_runs_fewer_jobs_when_descriptors_run_out()
{
	create --max-deliveries 1
	put_gated {a..j}
	start prlimit --nofile=20 weir work "$q" -P 10 --until-empty -- \
		"${gated[@]}" 2>log
	eventually file_has log "jobs can run at a time"
	for message in {a..j}; do
		release "$message" 0
	done
	ends 0
	has acked=10
}

test_it_sleeps_until_a_message_or_the_end()
{
	create
	start weir work "$q" -- cat >output
	eventually has receivers=1
	eventually stays_asleep "$pid"
	put a
	eventually file_has output a
	weir terminate "$q"
	ends 0
}

test_a_job_that_fails_after_the_end_is_retried()
{
	create
	put_gated a
	weir terminate "$q"
	start weir work "$q" -P 2 -- "${gated[@]}"
	eventually test -s a.pid
	eventually stays_asleep "$pid"
	release a 1
	release a 0
	ends 0
	has acked=1 redelivered=1
}

test_a_worker_outlasts_the_end_while_another_holds_a_message()
{
	create
	put_gated a
	weir terminate "$q"
	start weir work "$q" -- "${gated[@]}"
	local holder=$pid

	eventually test -s a.pid
	start weir work "$q" -- false
	eventually has receivers=2
	eventually stays_asleep "$pid"
	release a 0
	ends 0
	ends 0 "$holder"
}

test_until_empty_ends_when_another_gets_the_retry()
{
	create
	put_gated a
	start weir work "$q" --until-empty -- "${gated[@]}"
	local worker=$pid

	eventually test -s a.pid
	start weir recv "$q" --count 1
	eventually has waiting_receivers=1
	release a 1
	ends 0
	ends 0 "$worker"
}

test_sigterm_finishes_the_running_jobs()
{
	create
	put_gated a b
	start weir work "$q" -- "${gated[@]}"
	eventually test -s a.pid
	# To its whole group, as timeout does.
	kill -TERM -- "-$pid"
	release a 0
	ends 0
	has acked=1
	holds b
}

test_sigint_stops_the_jobs_and_returns_their_messages()
{
	create --max-deliveries 1
	put_gated a b
	start weir work "$q" -- "${gated[@]}"
	eventually test -s a.pid
	kill -INT "$pid"
	ends 130
	holds a b
}

test_jobs_and_their_children_die_with_the_worker()
{
	local job child

	create
	put a
	start weir work "$q" -- sh -c 'sleep infinity & echo $$ $! >pids; wait'
	eventually test -s pids
	read -r job child <pids
	kill -KILL "$pid"
	eventually is_dead "$job"
	eventually is_dead "$child"
	eventually has queued=1
	prints a work -- cat
	has redelivered=1
}

test_a_job_that_left_its_group_dies_with_the_worker()
{
	create
	put a
	start weir work "$q" -- perl -e \
		'setpgrp 0, getppid or die; $| = 1; print $$; sleep' >job
	eventually test -s job
	kill -KILL "$pid"
	eventually is_dead "$(<job)"
}

test_what_a_finished_job_left_behind_lives_on()
{
	create
	put_gated a
	exits 0 work -- \
		sh -c '{ read -r x <a.gate; : >alive; } & echo $! >a.pid'
	exec 3<>a.gate
	release a 0
	eventually test -e alive
}

test_a_job_inherits_nothing_of_the_worker()
{
	create
	put a
	prints "$(grep ^SigBlk /proc/self/status)" \
		work -- grep ^SigBlk /proc/self/status
	put b
	exits 0 work -- ls -l /proc/self/fd/
	[[ ${out//weir-message/} != *weir* && $out != *signalfd* ]]
}

test_an_ignored_sigchld_loses_no_status()
{
	create
	put a
	prints a env --ignore-signal=CHLD weir work "$q" --until-empty -- cat
	has acked=1
}

test_a_job_that_outlasts_its_lease_is_reported()
{
	create --lease 50ms
	put_gated a
	start weir work "$q" -- "${gated[@]}" 2>log
	eventually has expired=1
	kill -TERM "$pid"
	release a 0
	ends 0
	file_has log "outlasted its lease"
	holds a
}

test_workers_share_a_stream()
{
	create --capacity 4 --mode 0640 --group weir
	start weir work "$q" -P 3 -- echo {} >first
	local first=$pid

	start as_nobody weir work "$q" -P 3 -- echo {} >second
	eventually has receivers=2
	put {1..30}
	weir terminate "$q"
	ends 0
	ends 0 "$first"
	prints "$(lines {1..30})" sort -n first second
}

run_cases
