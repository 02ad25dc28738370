# SPDX-License-Identifier: GPL-2.0-only

weir-version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(src)/dkms.conf)

obj-m := weir.o
weir-sources := $(sort $(wildcard $(src)/kmod/*.c $(src)/kmod/core/*.c))
weir-y := $(weir-sources:$(src)/%.c=%.o)

# Modules that add operations, for the tests. DKMS does not build them.
ifdef WEIR_TEST_MODULES
obj-m += examples/module/ selftests/module/
endif

subdir-ccflags-y := -I$(src)/include
ccflags-y := -I$(src)/include/uapi -I$(src)/kmod
ccflags-y += -DPACKAGE_VERSION='"$(weir-version)"'

# For kmod/compat.h: $(call weir-have,MACRO,IDENTIFIER,HEADER)
weir-have = $(shell grep -qsw $(2) $(srctree)/include/linux/$(3) && echo -DHAVE_$(1))
weir-features := $(call weir-have,HRTIMER_SETUP,hrtimer_setup,hrtimer.h) \
	$(call weir-have,CRC32C_LE,__crc32c_le,crc32.h) \
	$(call weir-have,URING_CMD_DONE32,io_uring_cmd_done32,io_uring/cmd.h) \
	$(call weir-have,URING_TASK_DEAD,IO_URING_F_TASK_DEAD,io_uring_types.h)
ccflags-y += $(weir-features)
