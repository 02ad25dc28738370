#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The parser of saved files, under ASan. $WEIR_FUZZ_ROUNDS makes it longer.

# shellcheck source=/dev/null
. "$KTAP_HELPERS"

top=$(realpath "$(dirname "$(realpath "$0")")/../..")
fuzz=$top/build/savefile_fuzz
checks=(cuts flips later mutations)

ktap_print_header
# The runner preloads a library, which the shared runtime does not tolerate.
cc -std=gnu11 -O1 -g -fsanitize=address,undefined -fno-sanitize-recover \
	-static-libasan -static-libubsan \
	-I"$top/tools" -I"$top/include/uapi" -o "$fuzz" \
	"$top/selftests/host/savefile_fuzz.c" "$top/tools/savefile_read.c" ||
	ktap_exit_fail_msg "the build failed"
ktap_set_plan ${#checks[@]}
for check in "${checks[@]}"; do
	# Older sanitizers crash where addresses are very random.
	if setarch -R "$fuzz" "$top/selftests/version1.saved" "$check" \
		"${WEIR_FUZZ_ROUNDS:-20000}"; then
		ktap_test_pass "$check"
	else
		ktap_test_fail "$check"
	fi
done
ktap_finished
