# SPDX-License-Identifier: MIT
#
# Included by the top-level Makefile. See README.md in this folder.

SECTION ?= guest native
ROWS ?= .
RUNS ?= 5

CXXFLAGS ?= -O2 -g

# A contender that defines transports[] gets its main() from the conductor.
BENCH_TRANSPORTS := weir uring pipe seqpacket posix sysv boost zeromq \
	moodycamel tbb glib apr frames stream iceoryx borrow reslist \
	atomic_queue ck_ring line
BENCH_PACKAGES_zeromq := libzmq
BENCH_PACKAGES_tbb := tbb
BENCH_PACKAGES_glib := glib-2.0
BENCH_PACKAGES_apr := apr-util-1 apr-1
BENCH_PACKAGES_reslist := $(BENCH_PACKAGES_apr)
BENCH_PACKAGES_glib_pool := glib-2.0
BENCH_PACKAGES_apr_pool := $(BENCH_PACKAGES_apr)
BENCH_PACKAGES_uv_pool := libuv
BENCH_PACKAGES_tbb_arena := tbb
BENCH_PACKAGES_checksum := libcrypto libisal
# iceoryx has no pkg-config file.
build/bench/contenders/iceoryx.c.o: BENCH_EXTRA = -isystem $$(echo /usr/include/iceoryx/v*)
build/bench/iceoryx: BENCH_LIBS = -liceoryx_binding_c

BENCH_JARS := $(subst $() ,:,$(patsubst %,/usr/share/java/%.jar,\
	commons-pool2 HikariCP slf4j-api slf4j-nop))
build/bench/rows.c.o: BENCH_EXTRA = -DJARS='"$(BENCH_JARS)"'

bench_sources = $(wildcard $(addprefix bench/$(1)*.,c cc))
BENCH_OBJS := $(patsubst bench/%,build/bench/%.o,\
	$(call bench_sources,) $(call bench_sources,contenders/))
BENCH_PROGRAMS := $(addprefix build/bench/,\
	$(basename $(notdir $(call bench_sources,contenders/))))
BENCH_JAVA := $(wildcard bench/contenders/*.java)
BENCH_CLASSES := $(BENCH_JAVA:bench/contenders/%.java=build/bench/%.class)

# The peers' packages may not be installed until the recipe runs.
bench_packages = $(BENCH_PACKAGES_$(basename $(basename $(@F))))
bench_config = $(if $(bench_packages),$$(pkg-config $(1) $(bench_packages)))
# Tables leave fields out, and callbacks ignore arguments.
BENCH_FLAGS = -Ibench -Wno-missing-field-initializers -Wno-unused-parameter \
	$(call bench_config,--cflags-only-I) $(BENCH_EXTRA) $(CPPFLAGS) \
	-MMD -MP -c -o $@ $<

.PHONY: bench bench-programs

bench: export BENCH_ROWS = $(value ROWS)
bench: bench-programs
	$(Q)bench/run '$(SECTION)' "$$BENCH_ROWS" '$(RUNS)'

bench-programs: build/bench/driver $(BENCH_PROGRAMS) $(BENCH_CLASSES) build/weir
	@:

$(BENCH_OBJS) $(BENCH_CLASSES): bench/bench.mk | build/.deps-build build/.deps-bench

build/bench/%.c.o: bench/%.c
	$(call msg,CC)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(WEIR_CFLAGS) $(CFLAGS) $(BENCH_FLAGS)

build/bench/%.cc.o: bench/%.cc
	$(call msg,CXX)
	$(Q)mkdir -p $(@D)
	$(Q)$(CXX) -std=gnu++20 -pthread -Wall -DNDEBUG $(CXXFLAGS) $(BENCH_FLAGS)

$(BENCH_CLASSES) &: $(BENCH_JAVA)
	$(call msg,JAVAC)
	$(Q)javac -cp $(BENCH_JARS) -d $(@D) $(BENCH_JAVA)

build/bench/driver: $(patsubst %,build/bench/%.c.o,driver report rows util)
	$(call msg,LD)
	$(Q)$(LINK) -lm

$(BENCH_TRANSPORTS:%=build/bench/%): build/bench/conductor.c.o build/bench/pace.c.o

$(foreach source,$(call bench_sources,contenders/),$(eval \
	build/bench/$(basename $(notdir $(source))): build/$(source).o))

# Each links only what it uses, since libraries make fork() and exit() slower.
$(BENCH_PROGRAMS): build/bench/util.c.o build/libweir.a
	$(call msg,LD)
	$(Q)$(CXX) -pthread $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ \
		$(filter %.o,$^) build/libweir.a $(LIB_LDLIBS) \
		$(call bench_config,--libs) $(BENCH_LIBS)

-include $(BENCH_OBJS:.o=.d)
