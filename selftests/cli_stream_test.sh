#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# weir send and weir recv.
# shellcheck disable=SC2016 # quoted scripts are for another shell

# shellcheck source=cli_lib.sh
. "$(dirname "$0")/cli_lib.sh"

test_lines_pass_unchanged()
{
	create
	printf 'a\n\n\0\xff\r\n\nlast' | weir send "$q"
	weir send "$q" </dev/null
	weir send "$q" ""
	weir send "$q" -- --dashes
	weir terminate "$q"
	has sent=7
	exits 0 weir recv "$q"
	cmp out <(printf 'a\n\n\0\xff\r\n\nlast\n\n--dashes\n')
	refuses 1 "" weir send "$q" late
}

test_null_and_raw()
{
	create
	printf 'a\nb\0\0c' | weir send -0 "$q"
	printf 'd\n\0e\n' | weir send --raw "$q"
	weir send --raw "$q" </dev/null
	has sent=5
	exits 0 weir recv -0 "$q" --count 5
	cmp out <(printf 'a\nb\0\0c\0d\n\0e\n\0\0')
}

test_a_long_stream_through_a_small_queue()
{
	create --capacity 100 --msg-size 8
	seq 30000 >input
	start weir recv "$q" >output
	weir send "$q" <input
	weir terminate "$q"
	ends 0
	cmp input output
}

test_messages_longer_than_the_buffers()
{
	create --capacity 4 --msg-size 200000
	printf '%200000s\n' a b >input
	weir send "$q" <input
	weir recv "$q" --count 2 | cmp - input
}

test_priority()
{
	create --priorities 2
	put low
	lines a b | weir send "$q" --priority 1
	refuses 1 "" weir send "$q" --priority 2 c
	holds a b low
}

test_send_stops_at_an_oversize_line()
{
	create --msg-size 4
	refuses 1 "line 3: " weir send "$q" < <(lines a full large b)
	contains "$err" "2 sent"
	refuses 1 "4 bytes" weir send "$q" large
	# Neither of these ever reaches the end of its message.
	refuses 1 "line 1: " weir send "$q" </dev/zero
	refuses 1 "4 bytes" weir send "$q" --raw </dev/zero
	holds a full
}

test_send_does_not_wait_for_more_input()
{
	create
	mkfifo pipe
	start sh -c 'exec weir send "$0" <pipe' "$q"
	exec 3>pipe
	printf 'a\nhal' >&3
	eventually has sent=1
	printf 'ves\n' >&3
	eventually has sent=2
	exec 3>&-
	ends 0
	holds a halves
}

test_send_times_out()
{
	create --capacity 2
	refuses 124 "line 3: " weir send "$q" --timeout 10ms < <(lines a b c d)
	contains "$err" "2 sent"
	refuses 124 "" weir send "$q" e --timeout 0
	holds a b
}

test_send_counts_rejections()
{
	create --capacity 2 --overflow reject
	refuses 1 "line 3: " weir send "$q" < <(lines a b c d e)
	contains "$err" "2 sent, 0 dropped, 3 rejected"
	refuses 1 "" weir send "$q" f
	has rejected=4
	holds a b
}

test_send_counts_drops()
{
	create --capacity 2 --overflow discard
	refuses 0 "2 sent, 3 dropped" weir send "$q" < <(lines a b c d e)
	refuses 0 dropped weir send "$q" f
	weir set "$q" --overflow discard-oldest
	refuses 0 "weir: 1 dropped" weir send "$q" g
	holds b g
}

test_send_tells_a_terminal_once_of_no_receiver()
{
	create --capacity 1
	put a
	start on_terminal "printf 'b\nc\n' | weir send $q" >screen
	eventually file_has screen "no receiver"
	prints a weir recv "$q" --count 1
	eventually has sent=2 waiting_senders=1
	# Meanwhile, a sender that has no terminal waits as long, in silence.
	exits 124 weir send "$q" d --timeout 600ms
	[[ $err != *"no receiver"* ]]
	prints b weir recv "$q" --count 1
	ends 0
	prints 1 grep -c "no receiver" screen
}

test_send_is_silent_while_there_is_a_receiver()
{
	create --capacity 1
	put a
	start weir work "$q" -- sleep infinity
	eventually has held=1
	exits 124 on_terminal "weir send $q b --timeout 400ms"
	[[ $out != *"no receiver"* ]]
}

test_send_only_and_receive_only_users()
{
	create --mode 0620 --group weir
	lines a b | as_nobody weir send "$q"
	refuses 1 "" as_nobody weir recv "$q" --timeout 0
	weir set "$q" --mode 0640
	refuses 1 "" as_nobody weir send "$q" c
	prints "$(lines a b)" as_nobody weir recv "$q" --count 2
	has queued=0 held=0
}

test_recv_takes_no_more_than_its_count()
{
	create
	put a b c d
	prints "" weir recv "$q" --count 0
	prints "$(lines a b)" weir recv "$q" --count 2
	has queued=2 acked=2 redelivered=0 reclaimed=0
	exits 124 weir recv "$q" --count 3 --timeout 10ms
	same "$out" "$(lines c d)"
}

test_recv_waits_for_messages_and_the_end()
{
	create
	start weir recv "$q" >output
	eventually has waiting_receivers=1
	eventually stays_asleep "$pid"
	put a
	eventually file_has output a
	weir terminate "$q"
	ends 0
}

test_recv_fails_when_the_queue_is_removed()
{
	create
	start weir recv "$q"
	eventually has waiting_receivers=1
	weir rm "$q"
	ends 1
}

# With one delivery allowed, a message that came back charged is set aside.
test_recv_returns_what_it_cannot_write()
{
	create --max-deliveries 1
	put a b c
	refuses 1 "No space" sh -c 'weir recv "$0" >/dev/full' "$q"
	refuses 1 "Bad file" sh -c 'weir recv "$0" >&-' "$q"
	mkfifo pipe
	refuses 1 "Broken pipe" \
		sh -c 'exec 3<>pipe >pipe 3<&- weir recv "$0"' "$q"
	has acked=0 set_aside=0
	holds a b c
}

test_recv_acknowledges_only_whole_messages()
{
	create --max-deliveries 1
	put aa bb cc dd
	# The third message fits, but its newline does not.
	exits 1 sh -c 'prlimit --fsize=8 weir recv "$0" 2>/dev/null' "$q"
	same "$out" "$(lines aa bb cc)"
	holds cc dd
}

# Starts weir recv into a pipe that is read only through descriptor 3.
start_recv_into_pipe()
{
	mkfifo pipe
	start sh -c 'exec weir recv "$0" >pipe' "$q"
	exec 3<pipe
}

# interrupt_mid_message SIGNAL STATUS
interrupt_mid_message()
{
	create --capacity 16 --msg-size 100000 --max-deliveries 1
	printf '%100000s\nb\nc\n' a >rest
	lines first | cat - rest | weir send "$q"
	start_recv_into_pipe
	# Once the long message has begun to come, the pipe is too small for it.
	read -ru 3 && read -rN 1 -u 3
	kill "-$1" "$pid"
	ends "$2"
	has acked=1 queued=3
	weir recv "$q" --count 3 | cmp - rest
}

test_recv_returns_the_rest_on_sigterm()
{
	interrupt_mid_message TERM 143
}

test_recv_returns_the_rest_on_sigint()
{
	interrupt_mid_message INT 130
}

test_recv_stops_on_a_signal_while_idle()
{
	create
	start weir recv "$q"
	eventually has waiting_receivers=1
	kill -TERM "$pid"
	ends 143
}

test_a_stalled_recv_leaves_the_messages_to_others()
{
	create --capacity 300 --max-deliveries 1
	printf '%1000s\n' {1..300} >input
	weir send "$q" <input
	weir terminate "$q"
	start_recv_into_pipe
	eventually read -rt 0 -u 3
	eventually stays_asleep "$pid"
	has held=0
	weir recv "$q" >second
	cat <&3 >first
	ends 0
	cat first second | cmp - input
}

run_cases
