# SPDX-License-Identifier: GPL-2.0-only
#
# Run by the top-level Makefile, once it has built the library.

BUILD := $(abspath ../build)
OUTPUT := $(BUILD)/selftests
SUITE := $(BUILD)/kselftest
INSTALL_PATH := $(SUITE)/weir

KSRC := $(shell ../scripts/cache source)
ifeq ($(KSRC),)
$(error The selftests need the kernel's source)
endif
KSELFTEST := $(KSRC)/tools/testing/selftests

TEST_GEN_PROGS := $(basename $(wildcard *_test.c))
TEST_PROGS := $(wildcard *_test.sh)
TEST_FILES := $(filter-out $(TEST_PROGS),$(wildcard *.sh *.tsv))
HELPERS := $(patsubst %.c,$(OUTPUT)/%.o,$(filter-out %_test.c,$(wildcard *.c)))
LOCAL_HDRS := $(wildcard *.h ../include/*.h ../include/*/*.h ../include/*/*/*.h)

# The harness gives every test parameters that it may not need, and its
# assertions compare whatever types they are given.
CFLAGS += -O2 -g -std=gnu11 -pthread -Wall -Wextra
CFLAGS += -Wno-unused-parameter -Wno-sign-compare
CFLAGS += -I../include -I../include/uapi -isystem $(KSELFTEST)
# For os.h, without which the shared layout does not compile.
CFLAGS += -I../libuser
LDLIBS += -luring

include $(KSELFTEST)/lib.mk

$(TEST_GEN_PROGS): $(HELPERS) $(BUILD)/libweir.a | $(OUTPUT)

$(HELPERS): $(OUTPUT)/%.o: %.c $(LOCAL_HDRS) | $(OUTPUT)
	$(call msg,CC,,$@)
	$(Q)$(CC) $(CFLAGS) -c -o $@ $<

include native.mk
include cross.mk

# These are fit for a machine that is in use. The others change the module's
# limits or the clock, load modules of their own, or need the build tree.
EXPORTED := $(basename $(wildcard queue_*_test.c pool_*test.c poll_test.c \
	topic_test.c uring_test.c kill_test.c death_test.c))

$(EXPORTED:%=$(OUTPUT)/%): $(OUTPUT)/skip.o

$(OUTPUT)/skip.o: install/skip.c | $(OUTPUT)
	$(call msg,CC,,$@)
	$(Q)$(CC) $(CFLAGS) -c -o $@ $<

# What make install-tests installs, in $(EXPORT).
.PHONY: exported
exported: $(EXPORTED:%=$(OUTPUT)/%)
	$(Q)rm -rf '$(EXPORT)'
	$(Q)install -Ds -t '$(EXPORT)/weir' $^
	$(Q)cp config settings '$(EXPORT)/weir'
	$(Q)cp -r $(KSELFTEST)/run_kselftest.sh $(KSELFTEST)/kselftest '$(EXPORT)'
	$(Q)printf 'weir:%s\n' $(EXPORTED) >'$(EXPORT)/kselftest-list.txt'

$(OUTPUT):
	$(Q)mkdir -p $@

# The tree that run_kselftest.sh expects. The host's collections run in place.
.PHONY: suite
suite: all
	$(Q)$(MAKE) -s install
	$(Q)rsync -a $(KSELFTEST)/run_kselftest.sh $(KSELFTEST)/kselftest $(SUITE)
	$(Q)ln -sfrt $(SUITE) $(wildcard host model)
	$(Q)folder=$$(../scripts/cache promtool) && \
		rsync -a "$$folder/promtool" $(SUITE)
	$(Q){ $(MAKE) -s emit_tests COLLECTION=weir; \
		printf '%s\n' $(subst /,:,$(wildcard host/*_test.sh model/*_test.sh)); \
	} >$(SUITE)/list.new
	$(Q)mv $(SUITE)/list.new $(SUITE)/kselftest-list.txt
