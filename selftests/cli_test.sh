#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The weir command's arguments, and the subcommands that manage queues.
# shellcheck disable=SC2016 # quoted scripts are for another shell

# shellcheck source=cli_lib.sh
. "$(dirname "$0")/cli_lib.sh"

test_help_and_version()
{
	local command

	exits 0 weir --version
	[[ $out =~ ^weir\ [0-9]+\.[0-9] ]]
	exits 0 weir --help
	local overview=$out
	for command in create send recv publish subscribe work exec terminate \
		ls stat peek requeue set rm; do
		contains "$overview" "  $command "
		exits 0 weir "$command" --help
		contains "$out" "usage: weir $command"
	done
	exits 0 weir create queue "$q" --help
	contains "$out" "--max-deliveries N"
	exits 1 weir stat "$q"
}

test_usage_errors()
{
	exits 2 weir
	contains "$err" usage:
	refuses 2 "unknown command 'sned'" weir sned
	refuses 2 "create queue NAME" weir create "$q"
	refuses 2 "unknown option '--nope'" weir recv "$q" --nope
	refuses 2 "unknown option '-x'" weir recv -x0 "$q"
	refuses 2 "--count needs a value" weir recv "$q" --count
	refuses 2 "--json takes no value" weir stat "$q" --json=1
	refuses 2 "takes NAME" weir terminate
	refuses 2 "extra operand 'b'" weir send "$q" a b
	refuses 2 "NAME -- COMMAND" weir work "$q" true
	refuses 2 "NAME -- COMMAND" weir exec "$q" --
	refuses 2 "from 1 to" weir work "$q" -P 0 -- true
	refuses 2 "choose one" weir send "$q" a --raw
	refuses 2 "choose --names" weir ls --names --json
	refuses 2 "nothing to set" weir set "$q"
}

test_bad_values_create_nothing()
{
	local option

	for option in --capacity={0,-1,1x,,\ 1,18446744073709551617} \
		--msg-size={0,0KiB,1kb,0.5,17179869185GiB} \
		--lease={2,-1s,1.s,0.5ns,3000000h} --mode={8,1777,rw} \
		--max-capacity=0 --priorities=0 --overflow=drop \
		--max-deliveries={0,4294967295} --group=no-such-group; do
		refuses 2 "${option%%=*} takes" create "$option"
		contains "$err" "not '${option#*=}'"
	done
	refuses 2 "weir set" create --mode 0
	refuses 2 "weir set" as_nobody weir create queue "$q" --group root
	refuses 1 "" create --capacity 4294967297
	refuses 1 "" create --priorities 9
	refuses 1 "" create --dead-letter "$q.absent"
	refuses 1 "" weir create queue a/b
	refuses 1 "" weir create queue ""
	exits 1 weir stat "$q"
}

test_failures_are_explained()
{
	refuses 1 "$q" weir send "$q" a
	WEIR_DEVICE=/dev/absent refuses 1 /dev/absent weir ls
	create
	refuses 1 "" as_nobody weir recv "$q"
	refuses 1 "No space" sh -c 'weir ls >/dev/full'
}

test_create_defaults()
{
	prints "" create
	has name="$q" capacity=1024 msg_size=4096 overflow=wait mode=0600 \
		max_deliveries=5 priorities=1 lease_ns=0 flags=- dead_letter=-
}

test_create_with_every_option()
{
	weir create queue "$q.dead"
	weir create queue --capacity 3 --max-capacity=9 "$q" --elastic \
		--msg-size 1.5KiB --overflow discard-oldest \
		--priorities 4 --lease 2.5s \
		--fair --one-sender --one-receiver --max-deliveries unlimited \
		--dead-letter "$q.dead" --mode 640 --group "$nobody"
	has capacity=3 max_capacity=9 msg_size=1536 overflow=discard-oldest \
		priorities=4 lease_ns=2500000000 max_deliveries=unlimited \
		flags=elastic,fair,one-sender,one-receiver \
		dead_letter="$q.dead" mode=0640 gid="$nobody"
}

test_create_if_missing()
{
	create --if-missing --capacity 2
	refuses 1 "$q" create
	prints "" create --if-missing --capacity 7
	has capacity=2
}

test_stat_json()
{
	create --capacity 8
	put a b c
	prints a weir recv "$q" --count 1
	weir terminate "$q"
	weir stat "$q" --json >json
	prints "[\"$q\",8,2,3,1,\"0600\",[\"terminated\"],null,42]" jq -c \
		'[.name, .capacity, .queued, .sent, .acked, .mode, .flags,
		  .dead_letter, length]' json
}

test_ls()
{
	local row rows

	create --capacity 7
	weir create queue "$q.with-a-long-name" --mode 644
	put a b

	exits 0 weir ls --names
	contains "$out" "$(lines "$q" "$q.with-a-long-name")"
	prints "$q.with-a-long-name" grep "^$q" <(as_nobody weir ls --names)
	prints 2 jq ".[] | select(.name == \"$q\") | .queued" <(weir ls --json)

	exits 0 weir ls
	[[ $out =~ ^NAME\ +TYPE\ +MODE\ +CAPACITY\ +QUEUED ]]
	[[ $out =~ $q\ +queue\ +0600\ +7\ +2\  ]]
	mapfile -t rows <out
	for row in "${rows[@]}"; do
		same ${#row} ${#rows[0]}
	done
}

test_rm()
{
	create
	weir create queue "$q.empty"
	put a
	refuses 1 --force weir rm "$q" "$q.empty"
	exits 1 weir stat "$q.empty"
	has queued=1
	prints "" weir rm "$q" --force
	refuses 1 "$q" weir rm "$q"
}

test_set_changes_all_or_nothing()
{
	create --capacity 2 --max-capacity 8
	prints "" weir set "$q" --capacity 8 --overflow reject --mode 0660 \
		--group "$nobody"
	refuses 1 "" weir set "$q" --overflow discard --capacity 9
	refuses 1 "" as_nobody weir set "$q" --mode 0666
	has capacity=8 overflow=reject mode=0660 gid="$nobody"
	weir set "$q" --overflow wait --group root
	has capacity=8 overflow=wait mode=0660 gid=0
}

test_an_owner_can_undo_mode_0()
{
	as_nobody weir create queue "$q"
	as_nobody weir set "$q" --mode 0
	exits 0 as_nobody weir stat "$q"
	refuses 1 "" as_nobody weir send "$q" a
	as_nobody weir set "$q" --mode 0600
	has mode=0600 sent=0
}

# Fails each message of $q once, which sets it aside.
set_aside()
{
	exits 123 weir work "$q" --until-empty -- false
}

test_peek_and_requeue()
{
	create --max-deliveries 1
	put a "" c
	prints "" weir peek "$q"
	set_aside
	prints "$(lines a "" c)" weir peek "$q"
	cmp <(weir peek -0 "$q") <(printf 'a\0\0c\0')
	prints 1 weir requeue "$q" --count 1
	has set_aside=2 queued=1
	prints 2 weir requeue "$q"
	prints 0 weir requeue "$q"
	holds a "" c
}

test_peek_escapes_only_on_a_terminal()
{
	create --max-deliveries 1
	printf 'é\\\e[2J\0\n\xc2\x9b\xff' >message
	weir send "$q" --raw <message
	set_aside
	cmp <(weir peek "$q") <(cat message && echo)
	prints 'é\\\x1b[2J\x00\x0a\xc2\x9b\xff'$'\r' \
		on_terminal "LC_ALL=C.UTF-8 weir peek $q"
}

test_exec_hands_over_the_queue()
{
	create
	prints 3 weir exec "$q" -- sh -c 'printf a >&3; echo $WEIR_FD'
	prints 7 weir exec "$q" --fd 7 -- sh -c 'printf b >&7; echo $WEIR_FD'
	prints "" weir exec "$q" --send --fd 1 -- printf c
	prints "" weir exec "$q" --fd 4 -- sh -c 'printf d >&4'
	weir terminate "$q"
	prints a weir exec "$q" --fd 0 -- dd bs=4096 count=1 status=none
	prints bcd weir exec "$q" --recv --fd 0 -- cat
}

test_exec_limits_access()
{
	create
	put a
	exits 1 weir exec "$q" --recv --fd 1 -- printf b
	exits 1 weir exec "$q" --send --fd 0 -- cat
	holds a
}

test_exec_statuses()
{
	create
	exits 9 weir exec "$q" -- sh -c 'exit 9'
	refuses 126 /dev/null weir exec "$q" -- /dev/null
	refuses 127 ./absent weir exec "$q" --fd 2 -- ./absent
	refuses 1 descriptor weir exec "$q" --fd 2147483647 -- true
	has sent=0
}

run_cases
