# Chooses the machine to build for: the compiler's, or with `make ARCH=arm64` another.

COMPILERS_ARCH := $(patsubst aarch64,arm64,$(shell $(CC) -dumpmachine | cut -d- -f1))
override ARCH := $(if $(filter command line,$(origin ARCH)),$(ARCH),$(COMPILERS_ARCH))
ifeq ($(wildcard arch/$(ARCH)/build.mk),)
$(error Smolder cannot be built for $(ARCH), only for $(notdir $(patsubst %/,%,$(wildcard arch/*/))))
endif
include arch/$(ARCH)/build.mk

# A build for another machine has a folder of its own. It uses Debian's cross compiler, and Debian's
# libraries for that machine, which are downloaded and unpacked unless SYSROOT is there already.
ifneq ($(ARCH),$(COMPILERS_ARCH))
IS_CROSS := 1
BUILD ?= build/$(ARCH)
SYSROOT ?= build/$(ARCH)/sysroot
# The compiler has a C library of its own, which must not be found first.
override CC := $(TRIPLE)-gcc --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib/$(TRIPLE) \
	-isystem $(SYSROOT)/usr/include/$(TRIPLE) -isystem $(SYSROOT)/usr/include
override PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(TRIPLE)/pkgconfig:$(SYSROOT)/usr/share/pkgconfig $(PKG_CONFIG)

# pkg-config is asked as the Makefile is read, so make starts again once this file exists.
ifneq ($(MAKECMDGOALS),clean)
include $(BUILD)/sysroot.mk
endif
$(BUILD)/sysroot.mk:
	@command -v $(TRIPLE)-gcc >/dev/null || \
		{ echo "There is no $(TRIPLE)-gcc: run sudo ./bootstrap packages cross" >&2; exit 1; }
	@[ -d $(SYSROOT) ] || PYTHONPATH=tests /usr/bin/python3 -m harness.sysroot $(DEBIAN_ARCH) $(SYSROOT)
	@mkdir -p $(@D); touch $@
.DEFAULT_GOAL := all
endif
