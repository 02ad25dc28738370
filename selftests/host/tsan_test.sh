#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Local queues, under ThreadSanitizer.

# shellcheck source=native.sh
. "$(dirname "$0")/native.sh"

run_native thread
