# SPDX-License-Identifier: GPL-2.0-only
#
# Included by the top-level Makefile. coverage/run builds a copy of the tree with
# WEIR_COVERAGE set, which makes the module and the library count their lines.

.PHONY: coverage
coverage: | build/.deps-coverage
	$(Q)selftests/coverage/run $(TESTS)

ifdef WEIR_COVERAGE

# For kbuild. Only the debug kernel heeds it.
export GCOV_PROFILE := y

# As a built-in, fork() would zero the counters, which all processes share.
$(LIB_OBJS): CFLAGS += -O0 --coverage -fprofile-update=atomic -fdata-sections -fno-builtin

# The library as one object, so that its counters lie alike in every program.
build/counted.o: selftests/coverage/counters.c selftests/coverage/counters.ld $(LIB_OBJS)
	$(call msg,LD)
	$(Q)$(CC) $(WEIR_CFLAGS) -fPIC -r -o $@ $< $(LIB_OBJS) -lgcov \
		-Wl,--script=$(filter %.ld,$^),--wrap=__gcov_exit

build/libweir.a build/$(SONAME): build/counted.o
build/libweir.a: private LIB_OBJS = build/counted.o
build/$(SONAME): private LINK = $(CC) -pthread -o $@ build/counted.o

endif
