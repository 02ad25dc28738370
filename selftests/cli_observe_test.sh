#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# weir stat, ls, metrics, top and doctor, on live objects.

# shellcheck source=cli_lib.sh
. "$(dirname "$0")/cli_lib.sh"

# The suite runs from build/kselftest/weir.
promtool=$(realpath "$(dirname "$0")/..")/promtool
# Escape, CSI, DEL, a quote, a newline, a stray byte and a surrogate.
odd=$'\e[2J\xc2\x9b\x7f"\n\xff\xed\xa0\x80é'

test_one_scene_in_every_format()
{
	create --capacity 2 --overflow reject
	exits 1 weir send "$q" <<<$'a\nb\nc'
	start weir work "$q" -- sleep infinity
	weir create queue "$q.log"
	weir drain "$q.log" "$odd"
	weir schedule add "$q.log" beat "$odd" --after 0 --every 1h
	weir create pool "$q.pool" --mode 644
	weir create topic "$q.topic"
	weir create executor "$q.work"
	eventually has held=1 queued=1 peak=2 received=1 rejected=1 \
		waits.send=0 drain=- timers=-
	q=$q.log eventually has drain.messages=1 drain.file="$PWD/?[2J??\"?????é" \
		timers="beat: every 1.0h, due in 60m, runs 1, missed 0"

	exits 0 weir ls --json
	contains "$out" '"message":"\u001b[2J\u009b\u007f\"\n????é"'
	prints "[$pid,true,\"running\",1]" jq -c "map(select(.name | startswith(\"$q\"))) |
		[.[0].holders[0].pid, .[0].oldest_ns > 0, .[1].drain.state,
		 .[1].timers[0].runs]" <<<"$out"

	exits 0 weir ls --wide
	[[ $out =~ $q\ +queue\ +0600\ +2\ +1\ +1\ +2\ +[0-9.]+m?s\ +0\ +full\ .*\ $pid\  ]]
	exits 0 on_terminal "stty cols 44; weir ls"
	[[ $out =~ ^NAME\ +CAPACITY\ +QUEUED\ +STATE$'\r' ]]

	exits 0 weir metrics
	contains "$out" "weir_rejected_total{name=\"$q\",type=\"queue\"} 1"
	contains "$out" "weir_capacity{name=\"$q.work\",type=\"executor\"} 1024"
	contains "$out" "weir_timer_runs_total{name=\"$q.log\",type=\"queue\",timer=\"beat\"} 1"
	[[ $out =~ weir_longest_held_seconds\{name=\"$q\"[^\ ]*\ [0-9]{1,2}\.[0-9]{9} ]]
	prints "" "$promtool" check metrics <<<"$out"

	exits 0 as_nobody weir metrics
	[[ $out == *"\"$q.pool\""* && $out != *"\"$q\""* ]]
}

terminal()
{
	tmux -u -f /dev/null -S socket "$@"
}

# shows PATTERN: an extended regular expression for the whole screen.
shows()
{
	local screen

	screen=$(terminal capture-pane -p)
	[[ $screen =~ $1 ]] || fail "$screen"
}

test_top_in_a_terminal()
{
	local line=$'[^\n]*\n'

	remove_objects
	refuses 1 "needs a terminal" weir top
	create --capacity 4
	put a b
	weir create queue "$q.b" --capacity 1
	weir drain "$q.b" log
	weir schedule add "$q.b" beat --every 20ms
	weir create pool "$q.z"

	trap 'terminal kill-server' EXIT
	terminal new-session -d -x 120 -y 12 sh -c "
		weir top --interval 200ms; echo status \$? >ended
		TERM=dumb weir top 2>>ended
		LC_ALL=C exec weir top --interval 200ms"
	eventually shows "$q +queue +\[█████     \]  50% +2 $line$q.b .* draining +(▁|▂|▃|▄|▅|▆|▇)*█"

	terminal send-keys Right Right r
	eventually shows "by FILL, reversed.*$q.z .*$q +queue"
	terminal resize-window -x 60 -y 6 \; send-keys Left Left End
	eventually shows $'\n'"NAME +FILL $line$q.z $line$q.z  peak 0 of 16"

	terminal resize-window -x 1 -y 1 \; resize-window -x 80 -y 12 \; send-keys q
	eventually shows "\[#####     \]  50%.*[_.,=+*-]*#"
	file_has ended $'status 0\nweir: top cannot draw'
}

test_doctor_on_a_live_machine()
{
	local timers=/sys/module/weir/parameters/max_user_timers limit
	local as_outsider=(setpriv --reuid "$nobody" --regid "$nobody" --clear-groups)

	as_nobody weir create queue "$q"
	as_nobody weir schedule add "$q" later --after 1h
	limit=$(<$timers)
	echo 1 >$timers
	as_nobody weir doctor >found || echo "status $?" >found
	echo "$limit" >$timers
	file_has found "ok       device     you may use"
	file_has found "warning  limits     you have used 1 of the 1 that max_user_timers"

	exits 1 "${as_outsider[@]}" weir doctor --json
	contains "$out" "usermod -aG weir nobody', and log in again\"}]"
	sed '/^weir:/s/[^:]*$/nobody/' /etc/group >group
	exits 1 unshare --mount sh -c 'mount --bind group /etc/group && exec "$@"' \
		sh "${as_outsider[@]}" weir doctor
	contains "$out" "next: log in again"
}

run_cases
