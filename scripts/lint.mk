# SPDX-License-Identifier: MIT
#
# Included by the top-level Makefile. Each check is also a target of its own.

find = $(sort $(shell find $(wildcard $(1)) -type f $(2)))

C_DIRS := kmod include libuser tools examples selftests bench
C_FILES = $(call find,$(C_DIRS),-name '*.[ch]')
CXX_FILES = $(call find,$(C_DIRS),-name '*.cc' -o -type f -name '*.cpp')
SCRIPTS = $(shell grep -rlE '^\#(!.*sh$$| shellcheck shell=)' .ci debian dist scripts $(wildcard $(C_DIRS)))
TIDY := $(addprefix lint-tidy/,$(LIB_SRCS) $(TOOL_SRCS) $(wildcard examples/*.c))

LINTS := lint-format lint-checkpatch lint-shell lint-module lint-user

.PHONY: lint format $(LINTS) $(TIDY)

lint: $(LINTS)

format $(LINTS) $(TIDY): | build/.deps-lint

format:
	$(Q)clang-format -i $(C_FILES) $(CXX_FILES)

lint-format:
	$(call msg,LINT,clang-format)
	$(Q)clang-format --dry-run --Werror $(C_FILES) $(CXX_FILES)

# Code that only user space compiles cannot use the kernel's macros and types.
USER_IGNORES := ARRAY_SIZE,BIT_MACRO,CAMELCASE,MINMAX,NEW_TYPEDEFS,VOLATILE
USER_IGNORES := $(USER_IGNORES),PREFER_DEFINED_ATTRIBUTE_MACRO,PREFER_FALLTHROUGH
USER_IGNORES := $(USER_IGNORES),PREFER_KERNEL_TYPES,SSCANF_TO_KSTRTO,NAKED_SSCANF
# One file may test the kernel's version.
COMPAT_IGNORES := LINUX_VERSION_CODE,CONSTANT_COMPARISON
# These define the kernel's macros for user space, and are as unruly as those.
SHIMS := libuser/os.h libuser/list.h
SHIM_IGNORES := $(USER_IGNORES),ARCH_DEFINES,EMBEDDED_FUNCTION_NAME,MEMORY_BARRIER
SHIM_IGNORES := $(SHIM_IGNORES),MACRO_ARG_PRECEDENCE,MACRO_ARG_REUSE,MACRO_ARG_UNUSED
# Its macros make declarations and lists, which take no parentheses.
GENERATOR := include/weir_async.h
GENERATOR_IGNORES := $(SHIM_IGNORES),COMPLEX_MACRO,SPACING,TRAILING_SEMICOLON
GENERATOR_IGNORES := $(GENERATOR_IGNORES),MULTISTATEMENT_MACRO_USE_DO_WHILE,MACRO_WITH_FLOW_CONTROL
# It takes the function weir_stream_for_each_async() for a loop.
NO_LOOP := libuser/stream_end.c
CHECKPATCH = source=$$(scripts/cache source) && \
	xargs -n4 -P$$(nproc) "$$source/scripts/checkpatch.pl"

lint-checkpatch:
	$(call msg,LINT,checkpatch)
	$(Q)echo $(filter-out %/compat.h,$(filter kmod/%,$(C_FILES))) | { $(CHECKPATCH); }
	$(Q)echo kmod/compat.h | { $(CHECKPATCH) --ignore $(COMPAT_IGNORES); }
	$(Q)echo $(SHIMS) | { $(CHECKPATCH) --ignore $(SHIM_IGNORES); }
	$(Q)echo $(GENERATOR) | { $(CHECKPATCH) --ignore $(GENERATOR_IGNORES); }
	$(Q)echo $(NO_LOOP) | { $(CHECKPATCH) --ignore $(USER_IGNORES),OPEN_BRACE; }
	$(Q)echo $(filter-out kmod/% $(SHIMS) $(GENERATOR) $(NO_LOOP),$(C_FILES)) | \
		{ $(CHECKPATCH) --ignore $(USER_IGNORES); }

lint-shell:
	$(call msg,LINT,shellcheck)
	$(Q)shellcheck --external-sources --source-path=SCRIPTDIR $(SCRIPTS)

lint-module: | build/.deps-module
	$(call msg,LINT,sparse and W=1)
	+$(Q)kernel=$$(scripts/cache stock) && \
		scripts/kbuild "$$kernel/build" build/lint -s W=1 C=2 \
		KCFLAGS=-Werror CF=-Wsparse-error

lint-user: $(TIDY)

$(LIB_SRCS:%=lint-tidy/%): WEIR_CFLAGS += $(LIB_CFLAGS)

# Compiled in full, since some warnings come from the optimizer.
$(TIDY): lint-tidy/%: % | build/.deps-build
	$(call msg,TIDY,$<)
	$(Q)$(CC) $(WEIR_CFLAGS) -O2 -Werror -S -o /dev/null $<
	$(Q)clang-tidy --quiet $< -- $(WEIR_CFLAGS) -fno-caret-diagnostics
