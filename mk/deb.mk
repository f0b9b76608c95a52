# What makes the daemon a system service, and `make deb`, which leaves a package in build/deb.

UNITDIR ?= $(PREFIX)/lib/systemd/system
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d

# The config is installed as an example only, so that `make install` never overwrites one.
INSTALL_DATA += $(BUILD)/systemd/smolderd.service:$(UNITDIR)/smolderd.service \
	systemd/smolder.sysusers:$(SYSUSERSDIR)/smolder.conf \
	systemd/smolderd.conf:$(DATADIR)/doc/smolder/examples/smolderd.conf \
	docs/alerts.yml:$(DATADIR)/doc/smolder/examples/alerts.yml

# Made each time, since BINDIR may have changed.
.PHONY: $(BUILD)/systemd/smolderd.service
$(BUILD)/systemd/smolderd.service: systemd/smolderd.service
	$(call step,GEN) sed 's|^ExecStart=/usr/bin/|ExecStart=$(BINDIR)/|' $< >$@

DEB_TREE := $(BUILD)/deb/source
DEB_SOURCES := Makefile LICENSE README.md CHANGELOG.md arch bpf cli daemon debian docs lib mk systemd web

# debian/rules takes another machine's libraries from SYSROOT, and not from dpkg's own database.
DEB_CROSS = CROSS_ARCH=$(ARCH) CROSS_SYSROOT=$(abspath $(SYSROOT)) CROSS_COMPLETER=$(CURDIR)/build/smolder

# dpkg-buildpackage cleans the tree and writes above it, so it gets a copy. REUSE_BUILD=1 packs what
# `make` has built, which is quicker but lacks Debian's hardening flags.
.PHONY: deb
deb: $(if $(REUSE_BUILD),all) $(if $(IS_CROSS),build/smolder)
	@grep -q "\"$$(dpkg-parsechangelog -S Version)\"" lib/base/version.h || \
		{ echo "debian/changelog and lib/base/version.h name different versions" >&2; exit 1; }
	rm -rf $(BUILD)/deb
	mkdir -p $(DEB_TREE)/build
	cp -a $(wildcard $(DEB_SOURCES)) $(DEB_TREE)
	$(if $(REUSE_BUILD),cp -a $(addprefix $(BUILD)/,bpf generated release) $(DEB_TREE)/build)
	cd $(DEB_TREE) && env -u MAKEFLAGS -u MAKELEVEL \
		$(if $(IS_CROSS),$(DEB_CROSS)) dpkg-buildpackage --build=binary --no-sign --no-pre-clean \
		$(if $(IS_CROSS),--host-arch=$(DEBIAN_ARCH) --no-check-builddeps)
	@ls $(BUILD)/deb/smolder_*.deb
