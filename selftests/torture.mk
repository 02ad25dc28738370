# SPDX-License-Identifier: GPL-2.0-only
#
# Included by the top-level Makefile. The long forms of the tests.

# $(call torture,PART,KERNEL,TESTS)
define torture
TORTURES += torture-$(1)
torture-$(1):
	$$(Q)WEIR_TORTURE=1 selftests/run --kernel $(2) $(3)
endef

$(eval $(call torture,steps,stock,step))
$(eval $(call torture,storm,stock,storm))
$(eval $(call torture,models,stock,protocol litmus))
$(eval $(call torture,peer,debug,peer))
$(eval $(call torture,calls,debug,fuzz))
$(eval $(call torture,parsers,stock,parsers))
$(eval $(call torture,faults,debug,fault fail_nth))
$(eval $(call torture,limits,stock,scale))
$(eval $(call torture,properties,stock,stream_property config_listen shared save \
	properties cron_peers))
$(eval $(call torture,soak,stock,soak))

# The short forms, since KCSAN slows the module down many times.
TORTURES += torture-kcsan
torture-kcsan:
	$(Q)selftests/run --kernel kcsan

TORTURES += torture-mutants
torture-mutants:
	$(Q)selftests/mutants $(MUTANTS)

.PHONY: torture $(TORTURES)

# One at a time, since each needs the whole machine.
torture:
	$(Q)$(MAKE) -j1 -k $(TORTURES)
