# SPDX-License-Identifier: GPL-2.0-only
#
# Included by the Makefile beside it. Builds static programs for other
# architectures: i386 for compat_test.sh, and arm64 for cross/run-arm64.

CROSS_CC_i386 := i686-linux-gnu-gcc
CROSS_CC_arm64 := aarch64-linux-gnu-gcc
CROSS_PROGRAMS_i386 := cross/relay queue_basic_test pool_test
CROSS_PROGRAMS_arm64 := $(basename $(wildcard queue_*_test.c pool_*test.c))
# Quick to build. At -O1 gcc cannot tell that a get which succeeds fills its hold.
CROSS_CFLAGS := -O1 -g0 -Wno-psabi -Wno-maybe-uninitialized

define architecture
CROSS_$(1) := $(addprefix $(BUILD)/cross/$(1)/,$(CROSS_PROGRAMS_$(1)))

.PHONY: cross-$(1)
cross-$(1): $$(CROSS_$(1))
	@:

$(BUILD)/cross/$(1)/libs:
	$$(Q)mkdir -p $$(@D)
	$$(Q)libs=$$$$(../scripts/cache libs-$(1)) && ln -sfn "$$$$libs" $$@

# An archive, so that each program gets only what it uses.
$(BUILD)/cross/$(1)/all.a: $(addprefix $(BUILD)/cross/$(1)/,$(NATIVE_HELPERS) $(NATIVE_LIBRARY))
	$$(Q)rm -f $$@ && $$(CROSS_CC_$(1))-ar qcs $$@ $$^

$$(CROSS_$(1)): $(BUILD)/cross/$(1)/%: $(BUILD)/cross/$(1)/selftests/%.o $(BUILD)/cross/$(1)/all.a
	$$(call msg,LD,,$$@)
	$$(Q)mkdir -p $$(@D)
	$$(Q)$$(CROSS_CC_$(1)) -static -s -pthread -o $$@ $$^ -L$(BUILD)/cross/$(1)/libs $$(LDLIBS)

$(BUILD)/cross/$(1)/%.o: ../%.c cross.mk | $(BUILD)/cross/$(1)/libs
	$$(call msg,CC,,$$@)
	$$(Q)mkdir -p $$(@D)
	$$(Q)$$(CROSS_CC_$(1)) $$(CFLAGS) $$(CROSS_CFLAGS) -isystem $(BUILD)/cross/$(1)/libs/include \
		$$(if $$(filter selftests/%,$$*),,-I../libuser -I../kmod) -MMD -MP -c -o $$@ $$<
endef

$(foreach name,i386 arm64,$(eval $(call architecture,$(name))))

-include $(wildcard $(BUILD)/cross/*/*/*.d $(BUILD)/cross/*/*/*/*.d)
