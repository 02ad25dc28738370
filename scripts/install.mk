# SPDX-License-Identifier: MIT
#
# Included by the top-level Makefile. See docs/install.md.

BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
LIBEXECDIR ?= $(PREFIX)/libexec
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
KSELFTESTDIR ?= $(LIBEXECDIR)/weir-kselftest
DKMSDIR = $(PREFIX)/src/weir-$(VERSION)

# Only an installation that systemd and udev will see touches the system.
DKMS ?= $(if $(DESTDIR),no,$(if $(filter /usr /usr/local,$(PREFIX:/=)),yes,no))

HEADERS := $(wildcard include/*.h)
MODULE_SOURCES := Kbuild dkms.conf include/uapi/linux/weir.h \
	$(wildcard include/weir/*.h kmod/*.[ch] kmod/core/*.[ch])

# SOURCE:DESTINATION, for both directions.
PROGRAM_FILES = build/weir:$(BINDIR)/weir dist/service:$(LIBEXECDIR)/weir/service
DATA_FILES = \
	$(foreach f,$(SONAME) libweir.a,build/$(f):$(LIBDIR)/$(f)) \
	$(foreach f,$(HEADERS),$(f):$(INCLUDEDIR)/$(notdir $(f))) \
	include/uapi/linux/weir.h:$(INCLUDEDIR)/linux/weir.h \
	dist/completion.bash:$(DATADIR)/bash-completion/completions/weir \
	dist/60-weir.rules:$(UDEVDIR)/60-weir.rules \
	dist/sysusers.conf:$(PREFIX)/lib/sysusers.d/weir.conf \
	dist/modules-load.conf:$(PREFIX)/lib/modules-load.d/weir.conf
TEMPLATE_FILES = dist/weir.pc.in:$(LIBDIR)/pkgconfig/weir.pc \
	dist/weir-bridge.service.in:$(UNITDIR)/weir-bridge.service \
	dist/weir.service.in:$(UNITDIR)/weir.service

# Those lists are split at spaces and colons. DESTDIR may have either.
check_folders = $(foreach name,PREFIX BINDIR LIBDIR LIBEXECDIR INCLUDEDIR DATADIR UNITDIR UDEVDIR, \
	$(if $(word 2,$(subst :, ,$($(name)))),$(error $(name) must have no space or colon)))
source_of = $(firstword $(subst :, ,$(1)))
target_of = '$(DESTDIR)$(lastword $(subst :, ,$(1)))'
FILL = sed -e '/^\# SPDX/d' $(foreach name,VERSION BINDIR LIBDIR LIBEXECDIR INCLUDEDIR, \
	-e 's|@$(name)@|$($(name))|')
LDCONFIG = if [ -z '$(DESTDIR)' ] && [ -w /etc/ld.so.cache ]; then /sbin/ldconfig; fi

.PHONY: install install-files uninstall install-tests uninstall-tests deb test-install

install: install-files install-man
	$(Q)$(LDCONFIG)
	$(Q)$(if $(filter yes,$(DKMS)),scripts/activate on '$(DKMSDIR)')

install-files: build/libweir.so build/libweir.a build/weir
	$(call msg,INSTALL,$(DESTDIR)$(PREFIX))$(check_folders)
	$(Q)set -e; \
	$(foreach f,$(PROGRAM_FILES),install -D $(call source_of,$(f)) $(call target_of,$(f));) \
	$(foreach f,$(DATA_FILES),install -Dm644 $(call source_of,$(f)) $(call target_of,$(f));) \
	$(foreach f,$(TEMPLATE_FILES),$(FILL) $(call source_of,$(f)) | \
		install -Dm644 /dev/stdin $(call target_of,$(f));)
	$(Q)ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libweir.so'
# Kbuild compiles every source that it finds, so none may be left over.
	$(Q)rm -rf '$(DESTDIR)$(DKMSDIR)'/kmod
	$(Q)for f in $(MODULE_SOURCES); do install -Dm644 $$f '$(DESTDIR)$(DKMSDIR)'/$$f || exit; done

# Saved messages, /etc/weir and the group stay.
uninstall: uninstall-tests uninstall-man
	$(call msg,REMOVE,$(DESTDIR)$(PREFIX))$(check_folders)
	$(Q)$(if $(filter yes,$(DKMS)),scripts/activate off)
	$(Q)rm -f '$(DESTDIR)$(LIBDIR)/libweir.so' \
		$(foreach f,$(PROGRAM_FILES) $(DATA_FILES) $(TEMPLATE_FILES),$(call target_of,$(f)))
	$(Q)rm -rf '$(DESTDIR)$(DKMSDIR)' '$(DESTDIR)$(LIBEXECDIR)/weir'
	$(Q)$(LDCONFIG)

install-tests: build/libweir.a | build/.deps-kselftest
	$(call msg,INSTALL,$(DESTDIR)$(KSELFTESTDIR))
	$(Q)$(MAKE) -C selftests exported EXPORT='$(abspath build/export)'
	$(Q)mkdir -p '$(DESTDIR)$(KSELFTESTDIR)'
	$(Q)cp -r build/export/. '$(DESTDIR)$(KSELFTESTDIR)'

uninstall-tests:
	$(Q)rm -rf $(foreach f,weir kselftest kselftest-list.txt run_kselftest.sh, \
		'$(DESTDIR)$(KSELFTESTDIR)/$(f)')
	$(Q)rmdir '$(DESTDIR)$(KSELFTESTDIR)' 2>/dev/null || true

# Built in a copy, since dpkg-buildpackage cleans the tree and writes beside it.
deb: | build/.deps-build build/.deps-man build/.deps-deb
	$(Q)rm -rf build/deb && mkdir -p build/deb/weir
	$(Q)tar -c --exclude=./build --exclude=./.git . | tar -xC build/deb/weir
	$(Q)cd build/deb/weir && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage -b --no-sign
	$(Q)lintian --fail-on error,warning build/deb/*.changes
	$(Q)ls build/deb/*.deb

test-install: deb
	$(Q)selftests/install/run
