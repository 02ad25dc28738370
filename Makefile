# SPDX-License-Identifier: MIT
#
#   make             the library, the command, the examples and the module:
#                    for KDIR if it is set, else for the guest's KERNEL
#   make demo        a queue, a pool and a kernel executor, each under kills
#   make demo-local  threads and retries, with no module, no guest and no root
#   make test        the selftests; takes KERNEL=debug or latest, and TESTS="queue cli"
#   make torture     the long forms of the tests; selftests/torture.mk has its parts
#   make coverage    the lines of the module and the library that the tests reach
#   make bench       weir and its peers, side by side
#   make test-bridge, make bench-bridge  against a real RabbitMQ, on loopback
#   make man         the manual pages, in build/man
#   make lint        style and static checks; make format mends the layout
#   make install     everything, the module through DKMS; takes DESTDIR, PREFIX,
#                    LIBDIR and DKMS=no. make install-tests adds the kselftests
#   make deb         Debian packages, in build/deb
#   make test-install  install both ways on a clean system, and boot it (root)
#   make test-arm64  queues and pools in an arm64 guest with 16 KiB pages
#   make uninstall, make clean
#
# Everything is built in build/. V=1 shows the commands.

VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
SONAME := libweir.so.0

KERNELS := stock debug latest kcsan
KERNEL ?= stock

PREFIX ?= /usr/local

# CFLAGS, CPPFLAGS and LDFLAGS belong to whoever runs make.
CFLAGS ?= -O2 -g
WEIR_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -D_GNU_SOURCE= \
	-DPACKAGE_VERSION='"$(VERSION)"' -Iinclude -Iinclude/uapi
LIB_LDLIBS := -luring
TOOL_LDLIBS := -ljson-c -lncursesw -lrabbitmq -lz -lm

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:

ifneq ($(V),1)
Q := @
msg = @printf '  %-7s %s\n' '$(1)' '$(or $(2),$@)'
endif

# The library compiles the module's core too, over an os.h of its own.
LIB_DIRS := libuser kmod/core
LIB_CFLAGS := -fPIC -fvisibility=hidden -Ilibuser -Ikmod
LIB_SRCS := $(wildcard $(LIB_DIRS:=/*.c))
LIB_OBJS := $(LIB_SRCS:%.c=build/%.o)
TOOL_DIRS := $(wildcard tools tools/bridge)
TOOL_SRCS := $(wildcard $(TOOL_DIRS:=/*.c))
TOOL_OBJS := $(TOOL_SRCS:%.c=build/%.o)
EXAMPLES := $(patsubst %.c,build/%,$(wildcard examples/*.c))
# These need a library that only the tests ask for.
OPTIONAL_EXAMPLES := build/examples/uv_loop
OBJS := $(LIB_OBJS) $(TOOL_OBJS) $(EXAMPLES:=.o)

.PHONY: all user module guest selftests selftests-i386 demo demo-local test test-arm64 clean FORCE

all: user module

# The empty recipes keep make from saying that it had nothing to do.
user: build/libweir.so build/libweir.a build/weir \
		$(filter-out $(OPTIONAL_EXAMPLES),$(EXAMPLES))
	@:

# What selftests/vm/run needs.
guest: user build/$(KERNEL)/weir.ko
	@:

# Installs a group of packages, once.
.PRECIOUS: build/.deps-%
build/.deps-%: scripts/deps
	$(Q)scripts/deps $*
	$(Q)mkdir -p $(@D) && touch $@

# The library, the command and the examples

LINK = $(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^)

$(LIB_OBJS): WEIR_CFLAGS += $(LIB_CFLAGS)

# demo-local installs nothing, so that it needs no root.
BUILD_DEPS := $(if $(filter-out demo-local,$(or $(MAKECMDGOALS),all)),build/.deps-build)

$(OBJS): build/%.o: %.c Makefile dkms.conf | $(BUILD_DEPS)
	$(call msg,CC)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(WEIR_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# Depending on the source folders notices a file that was removed.
build/libweir.a: $(LIB_OBJS) $(LIB_DIRS)
	$(call msg,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $(LIB_OBJS)

build/$(SONAME): $(LIB_OBJS) $(LIB_DIRS) libuser/libweir.map
	$(call msg,LD)
	$(Q)$(LINK) -shared -Wl,-soname,$(SONAME),--no-undefined \
		-Wl,--version-script=libuser/libweir.map $(LIB_LDLIBS)

build/libweir.so: build/$(SONAME)
	$(Q)ln -sf $(SONAME) $@

build/weir: $(TOOL_OBJS) build/libweir.a $(TOOL_DIRS)
	$(call msg,LD)
	$(Q)$(LINK) -Wl,--as-needed $(LIB_LDLIBS) $(TOOL_LDLIBS)

$(OPTIONAL_EXAMPLES:=.o): | build/.deps-examples

# An example that needs more libraries gets a line here.
LDLIBS_uv_loop := -luv

$(EXAMPLES): %: %.o build/libweir.a
	$(call msg,LD)
	$(Q)$(LINK) $(LIB_LDLIBS) $(LDLIBS_$(@F))

-include $(OBJS:.o=.d)

# The module. Only kbuild knows whether it is up to date, so always ask.

$(patsubst %,build/%/weir.ko,$(KERNELS) arm64): build/%/weir.ko: FORCE | build/.deps-module
	+$(Q)kernel=$$(scripts/cache $*) && scripts/kbuild "$$kernel/build" $(@D)

build/kdir/weir.ko: FORCE | build/.deps-module
	+$(Q)scripts/kbuild '$(KDIR)' $(@D)

module: build/$(if $(KDIR),kdir,$(KERNEL))/weir.ko
	@echo "$< is for Linux $$(grep -aoPm1 'vermagic=\K\S+' $<)," \
		"$(if $(KDIR),in $(KDIR),the guest's $(KERNEL) kernel (set KDIR for another))"

# Running

demo: user
	$(Q)$(if $(wildcard /dev/weir),,selftests/vm/run --kernel $(KERNEL)) \
		examples/tour

demo-local: build/examples/local_jobs
	$(Q)$<

selftests: user $(OPTIONAL_EXAMPLES) | build/.deps-test
	$(Q)$(MAKE) -C selftests suite

selftests-i386: | build/.deps-i386
	$(Q)$(MAKE) -C selftests cross-i386

test:
	$(Q)selftests/run --kernel $(KERNEL) $(TESTS)

test-arm64: | build/.deps-module build/.deps-kselftest build/.deps-arm64
	$(Q)selftests/cross/run-arm64

-include bench/bench.mk
include selftests/torture.mk
include selftests/coverage.mk
include docs/man.mk
-include selftests/bridge/bridge.mk
include scripts/install.mk
include scripts/lint.mk

clean:
	$(Q)rm -rf build
