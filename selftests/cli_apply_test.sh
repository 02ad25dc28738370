#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# weir apply against the module. What needs none is in host/apply_test.sh.

# shellcheck source=cli_lib.sh
. "$(dirname "$0")/cli_lib.sh"

# The suite runs from build/kselftest/weir.
top=$(realpath "$(dirname "$0")/../../..")

# write LINE...: makes the file f. Here and below, @ stands for $q.
write()
{
	lines "${@//@/$q}" >f
}

# said LINE...: the last command's output.
said()
{
	same "$out" "$(lines "${@//@/$q}")"
}

# blamed PART...: the last command's reports have each.
blamed()
{
	local part

	for part; do
		contains "$err" "${part//@/$q}"
	done
}

test_makes_the_example_once()
{
	local text dry failed=$q.orders.failed

	text=$(<"$top/examples/shop.properties")
	write "${text//shop./@.}" "var.logs = $PWD"
	exits 0 weir apply --dry-run f
	dry=$out
	[[ ! -e shop-prices.log ]] || fail "a dry run made the file"
	prints "$dry" weir apply f
	contains "$out" "create queue $q.orders.failed"$'\n'"create queue $q.orders: "
	contains "$out" "create timer $q.mail/digest: task send-digest, message 'all customers', every 1h"
	prints "" weir apply f
	q=$q.orders has capacity=1000 max_capacity=10000 msg_size=2048 mode=0660 \
		max_deliveries=3 lease_ns=30000000000 "dead_letter=$failed"
	weir publish "$q.prices" 9.99
	weir drain "$q.prices.audit" --flush
	same "$(<shop-prices.log)" 9.99
	q=$q.prices.cache holds 9.99

	: >f
	exits 0 weir apply f --prune "$q.*"
	same "$(grep -c '^remove ' <<<"$out")" 9
}

test_absent_keys_are_the_defaults_of_create()
{
	weir create pool "$q.p"
	weir create topic "$q.t" --pool "$q.p"
	weir create queue "$q.s" --topic "$q.t"
	weir create executor "$q.x"
	create --overflow reject --mode 0666 --group "$nobody"
	write {pool.@.p,queue.@,executor.@.x}.state=present topic.@.t.pool=@.p queue.@.s.topic=@.t
	exits 0 weir apply f
	said "change queue @: overflow reject -> wait, group $nobody -> 0, mode 0666 -> 0600"
}

test_changes_live_objects_and_loses_nothing()
{
	local -a fixed=(queue.@.max-capacity=8 queue.@.e.{elastic=yes,capacity=1,max-capacity=64})

	write "${fixed[@]}" queue.@.capacity=4 executor.@.x.{core-workers=0,max-workers=2,keep-alive=0} \
		timer.@/t.{after=1h,message=a} "drain.@.d.file=$PWD//./log" queue.@.d.mode=0
	exits 0 weir apply f
	put one two three
	lines 1 2 3 4 5 | weir send "$q.e"
	prints "" weir apply f

	write "${fixed[@]}" queue.@.{capacity=2,owner=nobody} executor.@.x.{core-workers=3,capacity=0} \
		'timer.@/t.message=\u001b' timer.@/t.every=2h "drain.@.d."{"file=$PWD/log",sync=always}
	exits 0 weir apply f
	said "change queue @: capacity 4 -> 2, owner 0 -> $nobody, group 0 -> $nobody" \
		"change executor @.x: capacity 1024 -> 0, core-workers 0 -> 3, max-workers 2 -> 3, keep-alive 0 -> 1m" \
		"change drain @.d: sync never -> always" \
		"change timer @/t: message 'a' -> '?', every 0 -> 2h"
	prints "" weir apply f
	holds one two three
}

test_a_bad_file_changes_nothing()
{
	create --capacity 4
	write queue.@.new.state=present queue.@.capacity=8 queue.@.a.dead-letter=@.nwe \
		queue.@.b.{msg-size=16MiB,capacity=999} "drain.@.new.file=$PWD/none/log" timer.@.new/t.every=1us
	exits 1 weir apply f
	said
	blamed "f:2: queue.@.capacity: it does not fit the max-capacity of 4" \
		"f:3: queue.@.a.dead-letter: '@.nwe' is not declared, and does not exist; did you mean '@.new'?" \
		"f:5: queue.@.b.capacity: it could take" "f:6: drain.@.new.file: cannot use the file" \
		"f:7: timer.@.new/t.every: it is shorter"

	# Only the module knows that it cannot write there.
	write queue.@.new.state=present queue.@.{capacity=2,max-capacity=4} drain.@.file=/proc/$$/comm
	exits 1 weir apply f
	said "change queue @: capacity 4 -> 2" "create queue @.new" "undo queue @.new" "undo queue @"
	blamed "local file system"
	has capacity=4
	exits 1 weir stat "$q.new"
}

test_removes_only_what_is_asked_for_empty_and_unused()
{
	create
	weir create queue "$q.user" --dead-letter "$q"
	put kept
	write queue.@.state=absent
	exits 1 weir apply f
	blamed "it has messages (1)" "the queue '@.user' uses it"
	exits 1 weir apply /dev/null --prune "$q*"
	holds kept
	write queue.@.state=absent pool.@.user.state=absent
	refuses 1 "is left alone" weir apply f
	write queue.@{,.user}.state=absent
	exits 0 weir apply f
	said "remove queue @.user" "remove queue @"
	prints "" weir apply f
}

test_recreates_only_when_told()
{
	local -a rest=(queue.@.user.dead-letter=@ timer.@/mine.every=1h)

	write "${rest[@]}" queue.@.fair=true
	exits 0 weir apply f
	weir schedule add "$q" theirs --every 1h
	write "${rest[@]}" queue.@.state=present
	refuses 1 "fair is fixed at creation, and is true, not the default of false" weir apply f
	refuses 1 "would end the timer $q/theirs" weir apply f --recreate
	exits 0 weir apply f --recreate --prune "$q"
	said "remove timer @/theirs" "recreate queue @: fair true -> false" "recreate queue @.user" \
		"create timer @/mine: every 1h"
	prints "" weir apply f

	weir rm "$q"
	refuses 1 "tied to a '$q' that was removed" weir apply f
}

test_rights_are_checked_first()
{
	create --mode 0644
	write queue.@.mode=0666 queue.@.a.owner=0 queue.@.b.group=0 queue.@.ok.mode=0400 \
		queue.@.c.dead-letter=@.ok
	exits 1 as_nobody weir apply f
	said
	blamed "f:1: queue.@.mode: '@' would have to change, and is another user's" \
		"f:2: queue.@.a.owner: only root" "f:3: queue.@.b.group: you are not in" \
		"f:5: queue.@.c.dead-letter: the mode of '@.ok' does not let you write"
	write queue.@.p.pool=@.pool pool.@.pool.mode=0400 pool.@.shut.mode=0
	exits 0 as_nobody weir apply f
	prints "" as_nobody weir apply f --prune "$q*"
}

test_a_drain_follows_no_link()
{
	local -a owned=(queue.@.{,a.,b.,c.,d.}owner=nobody queue.@.mode=0660)

	echo secret >target
	ln -s target soft
	ln -s . folder
	ln target hard
	: >strangers
	chown 12345 strangers
	write "${owned[@]}" "drain.@."{"a.file=$PWD/soft","b.file=$PWD/folder/log"} \
		"drain.@."{"c.file=$PWD/hard","d.file=$PWD/strangers"}
	exits 1 weir apply f
	blamed @.{a,b}".file: cannot use the file: a symbolic link" "another hard link" "belongs neither"

	write "${owned[@]}" "drain.@.file=$PWD/log"
	exits 0 weir apply f
	same "$(stat -c '%u %g %a' log)" "$nobody $nobody 640"
	mv log log.1
	prints "change drain $q: file $PWD/log.1 -> $PWD/log" weir apply f
	write drain.@.state=absent
	prints "remove drain $q" weir apply f
}

test_watches_a_folder_as_a_whole()
{
	mkdir d
	lines "queue.$q.dead-letter=$q.dead" >d/a.properties
	lines 'bad=\u' >d/b.properties
	start weir apply --watch d >log 2>errors
	eventually file_has errors b.properties:1
	lines "queue.$q.dead.state=present" >d/b.properties
	eventually file_has log "create queue $q:"
	same "$(grep -c . errors)" 1

	lines "queue.$q.dead.mode=0640" "queue.$q.dead.overflow=rejct" >d/b.properties
	eventually file_has errors "did you mean 'reject'?"
	lines "queue.$q.dead.overflow=reject" >d/b.properties
	eventually file_has log reject
	weir set "$q" --mode 0666
	kill -HUP "$pid"
	eventually file_has log 0666
	kill "$pid"
	ends 0
	out=$(<log)
	said "create queue @.dead" "create queue @: dead-letter @.dead" \
		"change queue @.dead: overflow wait -> reject" "change queue @: mode 0666 -> 0600"
}

test_watches_a_file_that_starts_bad()
{
	write 'queue.@.capacity=\u'
	start weir apply --watch f >log 2>errors
	eventually file_has errors f:1
	write queue.@.capacity=3
	eventually file_has log "create queue $q: capacity 3"
	kill "$pid"
	ends 0
}

run_cases
