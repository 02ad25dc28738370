#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Debian's Python, since that is the one for which croniter is installed.

here=$(dirname "$(realpath "$0")")
exec /usr/bin/python3 "$here/cron_peers.py" "$here/../../build/libweir.so"
