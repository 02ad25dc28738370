#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# usage: protocol_test.sh [CASE...]
#
# Has Spin search each configuration, then checks that it catches each planted
# bug. CASE is the name of either. WEIR_TORTURE=1 selects larger
# configurations, and leaves out the bugs.

here=$(realpath "$(dirname "$0")")
# shellcheck source=/dev/null
. "$KTAP_HELPERS"

# The bug, the configuration that shows it, and the rule that it must break.
planted='
GET_WITHOUT_SWAP		senders		message_lost
STAMP_IGNORES_POSITION		senders		cell_lost
STAMP_AFTER_ENTRY		stream		cell_lost
PUT_BEFORE_DATA			stream		message_torn
HINT_RUNS_AHEAD			stream		cell_lost
STALE_ACK_ACCEPTED		expiry		cell_doubled
STALL_FOR_A_WHOLE_WRAP		wrap		cell_doubled
NO_LOOK_AFTER_FLAG		stream		left_asleep
NO_BARRIER_AFTER_FLAG		barriers	left_asleep
NO_BARRIER_AFTER_PUT		barriers	left_asleep
POLL_LOOKS_BEFORE_FLAG		poll		left_asleep
TIMEOUT_IGNORES_GRANT		timeout		cell_lost
NO_RETRY_FLAG			retry		message_hidden
REPAIR_IGNORES_HANDED_ON	death		cell_doubled
REPAIR_TRUSTS_STAMP		death		cell_lost
REPAIR_IGNORES_LAP		death		cell_lost
REPAIR_IGNORES_WRAP		death		cell_doubled
REPAIR_IGNORES_VOID		growth_void	cell_lost
REPAIR_FREES_MESSAGES		death		message_lost
TAKE_BACK_WITHOUT_SWAP		death_receiver	cell_doubled
NO_RERUN_AFTER_REPAIR		death		left_asleep
DEAD_WAITER_STAYS		death_receiver	cell_lost
ID_REUSED_BEFORE_REPAIR		reuse		cell_doubled
END_WITHOUT_SEAL		terminate	early_end
END_IGNORES_HOLDERS		end		early_end
END_ONLY_FOR_FIRST_WAITER	end		left_asleep
HOLDERS_NOT_FORGOTTEN		end		early_end
LAST_ACK_DOES_NOT_KICK		end		left_asleep
GROWTH_WITHOUT_SEAL		growth		cell_lost
GROWTH_DROPS_SEAL		growth_seal	early_end
FAILED_PUT_RETAKES		growth_end	early_end
WATCH_WITHOUT_LOOK		task		future_lost
WORKER_KEEPS_OLD_TICKET		task		future_lost
WORKER_IGNORES_FLAG		task		room_blocked
DONE_BEFORE_REPLY		task		wrong_result
COLLECT_WITHOUT_SWAP		task		cell_doubled
COLLECT_IGNORES_TAG		task		wrong_result
COLLECT_IGNORES_DESK		task_peers	wrong_result
RECALL_WITHOUT_SWAP		task		cancelled_ran
RECALL_IGNORES_TAG		task		cancelled_ran
CLOSE_LEAVES_DONE		task_death	cell_lost
DESK_NOT_STRUCK			task_death	wrong_result
STRIKE_WITHOUT_MARK		task_death	cell_lost
'

# Compiling takes longer than a short search does, so those are not optimized.
if [[ ${WEIR_TORTURE:-0} == 1 ]]; then
	planted=
	long=1 seconds=600 hash_bits=24 cflags=(-O2 -DCOLLAPSE)
else
	long=0 seconds=120 hash_bits=21 cflags=(-O0)
fi

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cd "$tmp" || exit

# search CONFIG [SPIN-OPTION...]
# Prints "sound", the rule that was broken, or why there is no answer.
search()
{
	local config=$1 rule

	shift
	rm -f pan pan.c
	# Partial order reduction gains nothing, since every step is shared.
	if ! { spin -DLONG=$long "$@" -a "$here/configs/$config.pml" &&
		cc "${cflags[@]}" -w -DSAFETY -DNOREDUCE -DMEMLIM=3500 \
			-o pan pan.c; } >log 2>&1; then
		echo "no build"
		return
	fi
	timeout $seconds nice ./pan -n -m100000 -w$hash_bits >log 2>&1

	rule=$(sed -n 's/^pan:1: assertion violated (\([a-z_]*\)||.*/\1/p' log)
	if [[ $rule ]]; then
		echo "$rule"
	elif grep -q '^pan:1: ' log; then
		echo "another error"
	elif grep -qE 'depth too small|not completed|MEMLIM|out of memory' log ||
		! grep -q 'errors: 0$' log; then
		echo "an incomplete search"
	else
		echo sound
	fi
}

# expect DESCRIPTION WANTED CONFIG [SPIN-OPTION...]
expect()
{
	local got

	got=$(search "${@:3}")
	if [[ $got == "$2" ]]; then
		ktap_print_msg "$(grep -oE '[0-9.e+]+ states, stored' log)"
		ktap_test_pass "$1"
	else
		ktap_print_msg "wanted $2, got $got"
		head -n 20 log | sed 's/^/# /'
		ktap_test_fail "$1"
	fi
}

names=()
for file in "$here"/configs/*.pml; do
	names+=("$(basename "$file" .pml)")
done
declare -A config_of rule_of
while read -r bug config rule; do
	[[ $bug ]] || continue
	names+=("$bug")
	config_of[$bug]=$config
	rule_of[$bug]=$rule
done <<<"$planted"
(($#)) || set -- "${names[@]}"

ktap_print_header
ktap_set_plan $#
for name; do
	if [[ ${config_of[$name]} ]]; then
		expect "planted bug $name is caught" "${rule_of[$name]}" \
			"${config_of[$name]}" "-DBUG_$name"
	else
		expect "$name is sound" sound "$name"
	fi
done
ktap_finished
