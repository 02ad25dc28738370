# SPDX-License-Identifier: MIT
#
# Included by the top-level Makefile.

# Installing. DKMS installs the module: see dkms.conf.

HEADERS := $(notdir $(wildcard include/*.h))

install: build/libweir.so build/libweir.a build/weir
	$(call msg,INSTALL,$(DESTDIR)$(PREFIX))
	$(Q)install -D -t '$(DESTDIR)$(BINDIR)' build/weir
	$(Q)install -Dm644 -t '$(DESTDIR)$(LIBDIR)' build/$(SONAME) build/libweir.a
	$(Q)ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libweir.so'
	$(Q)install -Dm644 -t '$(DESTDIR)$(INCLUDEDIR)' $(HEADERS:%=include/%)
	$(Q)install -Dm644 -t '$(DESTDIR)$(INCLUDEDIR)/linux' include/uapi/linux/weir.h
	$(Q)sed -e '/^#/d' -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@VERSION@|$(VERSION)|' \
		-e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' scripts/weir.pc.in | \
		install -Dm644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/weir.pc'
	$(Q)if [ -z '$(DESTDIR)' ] && [ -w /etc/ld.so.cache ]; then /sbin/ldconfig; fi

uninstall:
	$(call msg,REMOVE,$(DESTDIR)$(PREFIX))
	$(Q)rm -f '$(DESTDIR)$(BINDIR)/weir' \
		$(foreach f,$(SONAME) libweir.so libweir.a pkgconfig/weir.pc,'$(DESTDIR)$(LIBDIR)/$(f)') \
		$(foreach f,$(HEADERS) linux/weir.h,'$(DESTDIR)$(INCLUDEDIR)/$(f)')
