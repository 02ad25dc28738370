# SPDX-License-Identifier: GPL-2.0-only

weir-version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(src)/dkms.conf)

obj-m := weir.o
weir-sources := $(sort $(wildcard $(src)/kmod/*.c $(src)/kmod/core/*.c))
weir-y := $(weir-sources:$(src)/%.c=%.o)

# Modules that add operations, for the tests. DKMS does not build them.
obj-$(WEIR_TEST_MODULES) += examples/module/ selftests/module/

subdir-ccflags-y := -I$(src)/include
ccflags-y := -I$(src)/include/uapi -I$(src)/kmod
ccflags-y += -DPACKAGE_VERSION='"$(weir-version)"'
