#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# weir save and weir restore. Each case has a name space of its own.

# shellcheck source=cli_lib.sh
. "$(dirname "$0")/cli_lib.sh"

# The suite runs from build/kselftest/weir.
version1=$(realpath "$(dirname "$0")")/version1.saved
[[ -e $version1 ]] || version1=${version1%/build/*}/selftests/version1.saved

# Gives the case an empty name space, as after a reboot.
reboot()
{
	[[ ! ${WEIR_DEVICE-} ]] || leave
	WEIR_DEVICE=$(WEIR_DEVICE='' weir namespace add "$q" --mode 0666)
	export WEIR_DEVICE
	trap leave EXIT
}

leave()
{
	WEIR_DEVICE='' weir namespace rm --force "$q"
}

test_round_trip_doubles_nothing()
{
	reboot
	create --capacity 7 --mode 0640
	put one "" three
	prints "" weir save file
	same "$(stat -c %a file)" 600
	refuses 0 "exist already" weir restore file
	reboot
	prints "" weir restore file
	refuses 0 "exist already" weir restore --retire file
	[[ -e file.restored && ! -e file ]] || fail "the file was not retired"
	prints "" weir restore --if-exists file
	has capacity=7 mode=0640 queued=3
	holds one "" three
}

test_a_name_that_is_taken_keeps_the_file()
{
	local kept

	reboot
	create
	put old
	weir save file
	reboot
	create
	refuses 3 "another object has its name" weir restore --retire file
	kept=(file.kept-*)
	weir rm "$q"
	prints "" weir restore "${kept[0]}"
	holds old
	refuses 0 "is now ${kept[0]}.kept-" weir save --keep "${kept[0]}"
}

test_a_full_disk_keeps_the_old_file()
{
	reboot
	create --msg-size 8KiB
	mkdir disk
	mount -t tmpfs -o size=8k tmpfs disk
	trap 'umount disk; leave' EXIT
	weir save disk/file
	put "$(printf %8000s x)"
	refuses 1 "No space left" weir save disk/file
	same "$(echo disk/*)" disk/file
	prints "" weir restore --check disk/file
	refuses 1 "not a regular file" weir save /dev/full
	has queued=1
}

test_damage_is_refused()
{
	reboot
	create
	put message
	weir save file
	reboot
	head -c -9 file >short
	refuses 1 "truncated or damaged" weir restore --retire short
	sed s/message/massage/ file >changed
	refuses 1 "truncated or damaged" weir restore changed
	refuses 1 "No such file" weir restore missing
	prints "" weir ls --names
}

test_drains_have_their_users_rights()
{
	local name

	reboot
	mkdir -m 777 logs
	for name in kept gone denied swapped; do
		as_nobody sh -c "weir create queue $name && weir drain $name logs/$name"
	done
	rm logs/gone
	refuses 3 "logs/gone (deleted) is gone" weir save file
	reboot
	chown root logs/denied
	ln -sf kept logs/swapped
	refuses 3 "logs/denied is not restored: Permission denied" weir restore file
	contains "$err" "logs/swapped is not restored"
	weir send kept line
	exits 0 weir drain kept --flush --json
	contains "$out" "\"uid\":$nobody"
	same "$(<logs/kept)" line

	reboot
	chown "$nobody" file
	refuses 3 "another user could have written" weir restore file
}

test_what_a_user_may_not_carry_is_named()
{
	reboot
	chmod 777 .
	weir create queue inbox --mode 0622
	weir create queue public --mode 0644
	as_nobody weir create queue own --dead-letter inbox
	refuses 3 "'inbox': not saved: this user may not read it" as_nobody weir save file
	reboot
	refuses 3 "'public': not restored: only root" as_nobody weir restore file
	contains "$err" "'own': restored without 'inbox'"
	prints own weir ls --names
}

test_all_name_spaces()
{
	reboot
	create
	put inside
	WEIR_DEVICE='' weir save --namespaces file
	leave
	WEIR_DEVICE='' weir restore file
	same "$(stat -c %a "$WEIR_DEVICE")" 666
	holds inside
	WEIR_DEVICE='' prints "$q" weir namespace ls
	WEIR_DEVICE='' refuses 1 "--force discards" weir namespace rm "$q"
}

# The first release wrote this file. Never write it again.
test_version_1_opens()
{
	reboot
	install -m 600 "$version1" file
	: >/tmp/version1.log
	prints "" weir restore file
	prints "$(lines crew failed frames jobs log news poison quick slow)" weir ls --names
	q='jobs' has capacity=8 mode=0640 dead_letter=failed overflow=reject
	prints "$(lines urgent one "" three)" weir recv jobs --count 4
	prints bad weir peek poison
	prints "$(lines first second)" weir recv slow --count 2
	q=quick has queued=2
	q=crew has queued=1
	exits 0 weir schedule rm jobs beat
	exits 0 weir drain log --stop
	rm /tmp/version1.log
}

run_cases
