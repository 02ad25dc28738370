#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Local queues, under AddressSanitizer and UBSan.

# shellcheck source=native.sh
. "$(dirname "$0")/native.sh"

run_native address
