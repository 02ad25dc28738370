#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# usage: parsers_test.sh [TARGET...]
#
# Runs libFuzzer, with ASan and UBSan, on the targets in parsers/: for a fixed
# number of inputs, or with WEIR_TORTURE=1 for a minute each.

# shellcheck source=/dev/null
. "$KTAP_HELPERS"

here=$(dirname "$(realpath "$0")")
top=$(realpath "$here/../..")
work=$top/build/parsers
sample=$top/selftests/version1.saved

if [[ ${WEIR_TORTURE:-0} == 1 ]]; then
	seed=${WEIR_SEED:-$((RANDOM + 1))}
	extent=(-max_total_time=60 -use_value_profile=1)
else
	seed=${WEIR_SEED:-1}
	# Compared values include addresses, which would keep a seed from repeating.
	extent=(-runs=15000 -use_cmp=0)
fi

compile()
{
	clang -std=gnu11 -O1 -g -D_GNU_SOURCE= -Wall -Werror \
		-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-fno-sanitize-coverage=stack-depth \
		-I"$top"/{include,include/uapi,libuser,kmod,tools} -o parsers \
		"$here"/parsers/*.c "$top/tools/savefile_read.c" \
		"$top"/libuser/{calendar,cron,cron_parse,cron_time,zone,zone_rule}.c \
		"$top"/libuser/{error,keys,placeholder,properties,snapshot,text,value}.c -lz
}

# Makes a folder of first inputs for each target.
sow()
{
	local target text n=0

	mkdir cron properties savefile zone
	while read -r target text; do
		((++n))
		[[ $target == '#' ]] || printf %b "$text" >"$target/$n"
	done <"$here/parsers/seeds"
	cp "$sample" savefile
	cp /usr/share/zoneinfo/{UTC,Pacific/Apia,America/Sao_Paulo,Europe/Dublin} zone
}

fuzz()
{
	local options inputs=("$1"/*) IFS=,

	case $1 in
	cron) options=(-max_len=64 -only_ascii=1 -mutate_depth=2) ;;
	properties) options=(-max_len=256) ;;
	savefile) options=(-max_len=4096 -mutate_depth=2 "--sample=$sample") ;;
	zone) options=(-max_len=4096) ;;
	esac
	# Older sanitizers crash where addresses are very random.
	setarch -R ./parsers "--$1" "${options[@]}" -seed="$seed" "${extent[@]}" \
		-reload=0 -timeout=60 -artifact_prefix="$work/$1-" \
		-seed_inputs="${inputs[*]}" >log 2>&1 &&
		grep -qE '^[1-9][0-9]* accepted, [1-9][0-9]* refused' log
}

(($#)) || set -- cron properties savefile zone
ktap_print_header
rm -rf "$work"
mkdir -p "$work"
cd "$work" || exit
{ compile && sow; } || ktap_exit_fail_msg "the build failed"
ktap_set_plan $#
for target; do
	if fuzz "$target"; then
		ktap_print_msg "seed $seed: $(tail -n 1 log)," \
			"$(grep -o 'cov: [0-9]*' log | tail -n 1 | cut -c6-) edges"
		ktap_test_pass "$target"
	else
		grep -vE '^#[0-9]+\s' log | tail -n 40 | sed 's/^/# /'
		ktap_print_msg "seed $seed; to repeat: $work/parsers --$target $work/$target-*"
		ktap_test_fail "$target"
	fi
done
ktap_finished
