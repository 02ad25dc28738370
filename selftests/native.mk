# SPDX-License-Identifier: GPL-2.0-only
#
# Included by the Makefile beside it. Builds the programs that can run without
# the module once for each flavour, library and all, for host/native.sh.

NATIVE_PROGRAMS := $(basename $(wildcard queue_*_test.c future*_test.c local_test.c objects_*_test.c \
	pool_test.c bound_test.c executor_test.c threads*_test.c cron*_test.c schedule*_test.c \
	stream*_test.c config*_test.c))
NATIVE_LIBRARY := $(patsubst ../%.c,%.o,$(wildcard ../libuser/*.c ../kmod/core/*.c))
# See coverage.mk. The path is from a flavour's folder.
COUNTED_LIBRARY := $(if $(WEIR_COVERAGE),../../counted.o)
NATIVE_HELPERS := $(HELPERS:$(OUTPUT)/%=selftests/%)
NATIVE_HEADERS := $(LOCAL_HDRS) $(wildcard ../libuser/*.h ../kmod/core/*.h)

SANITIZE_plain :=
SANITIZE_thread := -O1 -fsanitize=thread
# The harness leaves by _exit(), which would pass over the search for leaks.
SANITIZE_address := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all \
	-Wl,--wrap=_exit
# The runner preloads a library, which the shared runtime does not tolerate.
SANITIZE_address += -static-libasan -static-libubsan

define flavour
NATIVE_$(1) := $(addprefix $(BUILD)/native/$(1)/,$(NATIVE_PROGRAMS))

.PHONY: native-$(1)
native-$(1): $$(NATIVE_$(1))
	@printf '%s\n' $$^ >$(BUILD)/native/$(1)/programs

$$(NATIVE_$(1)): $(BUILD)/native/$(1)/%: $(addprefix $(BUILD)/native/$(1)/, \
		selftests/%.o $(NATIVE_HELPERS) $(LEAK_CHECK_$(1)) \
		$(or $(COUNTED_LIBRARY),$(NATIVE_LIBRARY)))
	$$(call msg,LD,,$$@)
	$$(Q)$$(CC) $$(CFLAGS) $$(SANITIZE_$(1)) -o $$@ $$^ $$(LDLIBS)

$(BUILD)/native/$(1)/%.o: ../%.c $(NATIVE_HEADERS) native.mk
	$$(call msg,CC,,$$@)
	$$(Q)mkdir -p $$(@D)
	$$(Q)$$(CC) $$(CFLAGS) $$(SANITIZE_$(1)) -DLOCAL_ONLY \
		$$(if $$(filter selftests/%,$$*),,-I../libuser -I../kmod) -c -o $$@ $$<
endef

LEAK_CHECK_address := selftests/host/leak_check.o

$(foreach name,plain thread address,$(eval $(call flavour,$(name))))
