#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# weir config show, which needs no device: against java.util.Properties, and on
# files that cannot be read. WEIR_TORTURE=1 compares 20,000 files.

# shellcheck source=/dev/null
. "$KTAP_HELPERS"

here=$(dirname "$(realpath "$0")")
weir=$here/../../build/weir
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
export WEIR_DEVICE=$scratch/none

agrees_with_java()
{
	local files=400

	[[ $WEIR_TORTURE ]] && files=20000
	java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dfile.encoding=UTF-8 \
		"$here/PropertiesOracle.java" "$weir" random.properties 1 $files |
		sed 's/^/# /'
	return "${PIPESTATUS[0]}"
}

sorts_and_resolves()
{
	# shellcheck disable=SC2016
	[[ $(printf 'b=${a}\r\na 1\r\n' | "$weir" config show /dev/stdin) == $'a=1\nb=1' ]]
}

# refuses FILE MESSAGE
refuses()
{
	"$weir" config show "$1" >out 2>err
	[[ $? == 1 && ! -s out && $(<err) == *"$2"* ]]
}

says_why_it_cannot()
{
	printf 'a=1\nb=caf\351\n' >latin
	refuses latin "latin:2: the byte 0xE9" &&
		refuses $'no\e[2J' 'cannot open no\u001B[2J: No such file' &&
		refuses . "Is a directory" &&
		refuses /dev/zero "larger than 16 MiB"
}

example_runs()
{
	printf 'jobs.capacity = 5\nwork.time = 0\n' >live
	"$here/../../build/examples/live_config" live 100 >out &&
		[[ $(<out) == *"room for 5,"*"100 of 100 jobs done, 0 refused" ]]
}

ktap_print_header
ktap_set_plan 4
for name in agrees_with_java sorts_and_resolves says_why_it_cannot example_runs; do
	ktap_test_result $name $name
done
ktap_finished
