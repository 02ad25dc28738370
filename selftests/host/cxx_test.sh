#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The executors' macros in a C++ program.

# shellcheck source=/dev/null
. "$KTAP_HELPERS"

top=$(realpath "$(dirname "$(realpath "$0")")/../..")
program=$top/build/selftests/async_cxx

compile()
{
	g++ -Wall -Werror -pthread -I"$top/include" "$top/selftests/host/async.cc" "$@"
}

builds_and_runs()
{
	compile "$top/build/libweir.a" -luring -o "$program" && "$program"
}

refuses_an_argument_that_is_not_plain()
{
	compile -DNOT_PLAIN -fsyntax-only 2>&1 | grep -q 'static assertion failed'
}

ktap_print_header
ktap_set_plan 2
for case in builds_and_runs refuses_an_argument_that_is_not_plain; do
	if $case; then
		ktap_test_pass $case
	else
		ktap_test_fail $case
	fi
done
ktap_finished
