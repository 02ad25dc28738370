# SPDX-License-Identifier: MIT
#
# Included by the top-level Makefile.
#
#   make man          the manual pages, in build/man: try man -M build/man 7 weir
#   make install-man  takes DESTDIR, PREFIX and MANDIR; so does uninstall-man
#
# No page has text of its own. Section 3 is the headers' comments, and the rest
# is docs/*.md and the command's --help.

MANDIR ?= $(PREFIX)/share/man

MAN_HEADERS := $(wildcard include/*.h) include/uapi/linux/weir.h
MAN_GUIDES := $(wildcard docs/*.md)
# The date is that of the sources, so that a build can be reproduced.
MAN_EPOCH = $(or $(SOURCE_DATE_EPOCH),$(shell git log -1 --format=%ct 2>/dev/null))
MAN_ENV = VERSION='$(VERSION)' SOURCE_DATE_EPOCH='$(MAN_EPOCH)'

.PHONY: man install-man uninstall-man

man: build/man/list
	@:

# The list names every page and link. The folders notice a file that was removed.
build/man/list: $(MAN_HEADERS) $(MAN_GUIDES) $(wildcard docs/man/*) include docs \
		build/weir | build/.deps-man
	$(call msg,MAN,$(@D))
	$(Q)rm -rf $(@D) && mkdir -p $(addprefix $(@D)/man,1 3 4 7)
	$(Q)$(MAN_ENV) docs/man/from-headers $(@D) $(MAN_HEADERS)
	$(Q)$(MAN_ENV) docs/man/from-guides $(@D) build/weir $(MAN_GUIDES)
	$(Q)cd $(@D) && printf '%s\n' man?/* >$(@F)

install-man: build/man/list
	$(call msg,INSTALL,$(DESTDIR)$(MANDIR))
	$(Q)for from in $(<D)/man?; do \
		to='$(DESTDIR)$(MANDIR)'/$${from##*/} && \
		find $$from -type f -print0 | xargs -0 install -Dm644 -t "$$to" && \
		find $$from -type l -print0 | xargs -0r cp -Pft "$$to" || exit; \
	done

uninstall-man: build/man/list
	$(call msg,REMOVE,$(DESTDIR)$(MANDIR))
	$(Q)while read -r page; do rm -f '$(DESTDIR)$(MANDIR)'/"$$page" || exit; done <$<
