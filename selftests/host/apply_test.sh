#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# weir apply --check, which needs no device: keys, values and references.

# shellcheck source=/dev/null
. "$KTAP_HELPERS"

top=$(realpath "$(dirname "$(realpath "$0")")/../..")
weir=$top/build/weir
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
export WEIR_DEVICE=$scratch/none

# gives STATUS PATH TEXT: on either output.
gives()
{
	local said

	said=$("$weir" apply --check "$2" 2>&1)
	[[ $? == "$1" && $said == "$3" ]] && return
	diff <(echo "$3") <(echo "$said") | sed 's/^/# /'
	return 1
}

# Each row is the lines of a file, with ; between them, and then its one report.
names_each_mistake()
{
	local text wanted said status=0

	while IFS='|' read -r text wanted; do
		printf '%s\n' "${text//;/$'\n'}" >f
		said=$("$weir" apply --check f 2>&1)
		if [[ $? != 1 || $said != "weir: f:"$wanted || $said == *$'\n'* ]]; then
			echo "# $text gave ${said@Q}"
			status=1
		fi
	done <<-'EOF'
		queues.a.capacity=1|1: *unknown kind; did you mean 'queue'?
		queue.a.b.msg_size=1|1: queue.a.b.msg_size: unknown key; did you mean 'msg-size'?
		queue.a.capasity=1;queue.b.dead-letter=a|1: *did you mean 'capacity'?
		pool.a.lease=1s|1: *no pool has such a setting
		subscription.a.topic=b|1: *a subscription is a queue*
		queue.a=1|1: *three parts*
		queue|1: *three parts*
		queue..mode=0600|1: *1 to 63 characters
		queue.a\u001b.mode=0600|1: queue.a?u001B.mode: a name may only*
		queue.a.overflow=discard-olest|1: *did you mean 'discard-oldest'?
		queue.a.fair=ture|1: *did you mean 'true'?
		queue.a.state=absnet|1: *is not present or absent; did you mean 'absent'?
		executor.a.kind=kernal|1: *did you mean 'kernel'?
		queue.a.max-deliveries=unlimted|1: *did you mean 'unlimited'?
		queue.a.owner=no-such-user|1: *not the name or number of a user
		queue.a.dead-letter=b # why|1: *a comment needs a line of its own
		queue.a.fair=no;queue.a.mode=0755|2: *read and write bits
		queue.a.capacity=0|1: *at least 1
		queue.a.msg-size=0|1: *too small
		queue.a.msg-size=4GiB|1: *too large
		queue.a.capacity=9;queue.a.max-capacity=8|2: *above the maximum capacity
		queue.a.fair=no;pool.a.lazy=no|1: *also declared at f:2: pool.a.lazy
		queue.a.dead-letter=a|1: *cycle*
		queue.a.dead-letter=b;queue.b.dead-letter=c;queue.c.dead-letter=b|3: *'b' leads back to 'c'
		queue.b.msg-size=8;queue.a.dead-letter=b|2: *message size is too small
		queue.b.state=absent;queue.a.dead-letter=b|2: *'b', which is to be absent
		executor.b.kind=kernel;queue.a.topic=b|2: *the executor 'b' is not a topic
		topic.t.fair=no;queue.a.topic=t;queue.a.overflow=reject|3: *no sender to reject*
		pool.p.lazy=no;executor.x.pool=p|2: *only a kernel executor has a pool
		executor.x.max-workers=1;executor.x.core-workers=2|2: *more core workers*
		executor.x.payload-size=1GiB|1: *at most 16 MiB
		drain.a.file=log|1: *must begin with '/'
		drain.a.file=/var/../log|1: *'..'*
		drain.a.file=/var/log/|1: *must name a file
		drain.a.raw=yes|1: *needs a file
		topic.a.fair=no;drain.a.file=/log|2: *only a queue of bytes*
		timer.a.every=1s|1: *timer.OBJECT/TIMER.every
		timer.a/t.message=x|1: *needs 'every'*
		queue.a.msg-size=1;timer.a/t.after=0;timer.a/t.message=xy|3: *takes at most 1
		queue.a.fair=no;timer.a/t.after=0;timer.a/t.priority=1|3: *no such priority*
		executor.a.kind=shared;timer.a/t.every=1s|2: *has a task
		queue.a.one-sender=yes;timer.a/t.every=1s|2: *take no timers
	EOF
	return $status
}

reports_all_of_a_folder_by_file_and_line()
{
	mkdir d
	printf '%s\n' queue.z.lease=5 queue.a.fair=no >d/1.properties
	printf '%s\n' queue.a.mode=0600 pool.p.lazy=2 >d/2.properties
	echo nonsense | tee d/.hidden.properties >d/1.properties.bak
	gives 1 d/ "weir: d/1.properties:1: queue.z.lease: '5' is not a duration like 2s, 500ms or 0
weir: d/2.properties:1: queue.a.mode: the name is also declared at d/1.properties:2: queue.a.fair
weir: d/2.properties:2: pool.p.lazy: '2' is not true or false"
}

lists_in_order_of_need()
{
	printf '%s \r\n' $'\xef\xbb\xbfqueue.a.dead-letter = a.mode' queue.a.mode.mode=660 \
		queue.a.pool= queue.s.topic=t timer.elsewhere/t.every=90m >f
	gives 0 f "existing t
queue a.mode: mode 0660
queue a: pool none, dead-letter a.mode
queue s: topic t
existing elsewhere
timer elsewhere/t: every 90m"
}

takes_a_chain_up_to_the_limit()
{
	seq 65535 | awk '{ print "queue.q" $1 ".dead-letter=q" $1 + 1 }' >f
	echo queue.q65536.state=present >>f
	"$weir" apply --check f >out && [[ $(head -1 out) == "queue q65536" ]] || return
	echo queue.z.state=present >>f
	gives 1 f "weir: f:65537: queue.z.state: at most 65536 things can be declared"
}

cases=(names_each_mistake reports_all_of_a_folder_by_file_and_line
	lists_in_order_of_need takes_a_chain_up_to_the_limit)
ktap_print_header
ktap_set_plan ${#cases[@]}
for name in "${cases[@]}"; do
	ktap_test_result "$name" "$name"
done
ktap_finished
