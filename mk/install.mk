# `make install` and `make uninstall`. Both honour PREFIX and DESTDIR.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man

MAN_PAGES := $(patsubst docs/man/%.scd,$(BUILD)/man/%,$(wildcard docs/man/*.scd))

# Each is SOURCE:DESTINATION. A fragment that sorts before this one may add to the data.
INSTALL_PROGRAMS = $(foreach name,smolderd smolder,$(BUILD)/$(name):$(BINDIR)/$(name))
INSTALL_DATA += $(foreach page,$(MAN_PAGES),$(page):$(MANDIR)/man$(subst .,,$(suffix $(page)))/$(notdir $(page))) \
	$(BUILD)/completion/bash:$(DATADIR)/bash-completion/completions/smolder \
	$(BUILD)/completion/zsh:$(ZSH_COMPLETIONS)/_smolder
ZSH_COMPLETIONS ?= $(DATADIR)/zsh/site-functions

source_of = $(firstword $(subst :, ,$(1)))
destination_of = "$(DESTDIR)$(lastword $(subst :, ,$(1)))"
define install_file
	install -D -m $(1) $(call source_of,$(2)) $(call destination_of,$(2))

endef

.PHONY: install uninstall

install: $$(foreach pair,$$(INSTALL_PROGRAMS) $$(INSTALL_DATA),$$(call source_of,$$(pair)))
	$(foreach pair,$(INSTALL_PROGRAMS),$(call install_file,755,$(pair)))
	$(foreach pair,$(INSTALL_DATA),$(call install_file,644,$(pair)))

uninstall:
	rm -f $(foreach pair,$(INSTALL_PROGRAMS) $(INSTALL_DATA),$(call destination_of,$(pair)))

$(BUILD)/man/%: docs/man/%.scd
	$(call step,SCDOC) scdoc <$< >$@

# The client writes them, so a build for another machine takes them from this machine's client.
COMPLETER ?= $(if $(IS_CROSS),build/smolder,$(BUILD)/smolder)
ifdef IS_CROSS
ifeq ($(COMPLETER),build/smolder)
$(COMPLETER): FORCE
	env -u MAKEFLAGS -u ARCH $(MAKE) $@
endif
endif

$(BUILD)/completion/%: $(COMPLETER)
	$(call step,GEN) $< completion $* >$@
