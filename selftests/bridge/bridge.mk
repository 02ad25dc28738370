# SPDX-License-Identifier: GPL-2.0-only
#
# Included by the top-level Makefile. Both targets start real brokers on the
# loopback, and stop them again. test-bridge takes CASES="tls switch".

# Debian's Python, since that is the one for which pika is installed.
BRIDGE_PYTHON := /usr/bin/python3 -B

.PHONY: test-bridge bench-bridge

test-bridge bench-bridge: guest | build/.deps-bridge

test-bridge: build/bridge/consumer
	$(Q)$(BRIDGE_PYTHON) selftests/bridge/cases.py $(CASES)

bench-bridge: build/bridge/direct build/bridge/consumer
	$(Q)$(BRIDGE_PYTHON) selftests/bridge/bench.py

build/bridge/%: selftests/bridge/%.c build/libweir.a
	$(call msg,CC)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(WEIR_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ \
		-Wl,--as-needed $(LIB_LDLIBS) -lrabbitmq
