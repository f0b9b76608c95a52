# `make` builds build/smolderd and build/smolder, with no network. Each file in mk/ adds one concern.

CFLAGS ?= -O2 -g
CLANG ?= clang
PKG_CONFIG ?= pkg-config
# Files that must exist before the daemon compiles; the fragments add to this.
GENERATED :=
include arch/build.mk
BUILD ?= build

LIB_PACKAGES := sqlite3 zlib libxxhash libpcre2-8 jansson
CLI_PACKAGES := $(LIB_PACKAGES) libcurl
DAEMON_PACKAGES := $(CLI_PACKAGES) libbpf libelf libdw liblzma libzstd libmicrohttpd inih libcap libseccomp

WARNINGS := -Wall -Wextra -Wshadow \
	-Wformat=2 -Wno-format-nonliteral -Wmissing-prototypes -Wstrict-prototypes -Wvla \
	$(if $(WERROR),-Werror)
INCLUDES := -Ilib -Idaemon -I. -isystem $(BUILD)/generated
SOURCE_FLAGS := -std=gnu11 $(MACHINE_FLAGS) -D_GNU_SOURCE -DARCH=$(ARCH) $(INCLUDES) \
	$(shell $(PKG_CONFIG) --cflags $(DAEMON_PACKAGES) 2>/dev/null)
CLI_LIBS := $(shell $(PKG_CONFIG) --libs $(CLI_PACKAGES) 2>/dev/null) -lm -pthread
DAEMON_LIBS := $(shell $(PKG_CONFIG) --libs $(DAEMON_PACKAGES) 2>/dev/null) $(MACHINE_LIBS) -liberty -lresolv -lm -pthread
LINK_FLAGS := -Wl,--as-needed -Wl,-z,relro,-z,now

LIB_SOURCES := $(wildcard lib/*/*.c)
DAEMON_SOURCES := $(filter-out daemon/main.c,$(wildcard daemon/*.c daemon/*/*.c daemon/*/*/*.c)) \
	$(wildcard arch/$(ARCH)/*.c arch/$(ARCH)/*/*.c)
CLI_SOURCES := $(wildcard cli/*.c)
SOURCES := $(LIB_SOURCES) $(DAEMON_SOURCES) $(wildcard daemon/main.c) $(CLI_SOURCES)

# $(call objects,FLAVOUR,SOURCES). A flavour is one set of flags, with a folder of its own.
objects = $(patsubst %.c,$(BUILD)/$(1)/%.o,$(2))

compile = $(CC) $(SOURCE_FLAGS) $(WARNINGS) -fstack-protector-strong $(CPPFLAGS) $(CFLAGS) \
	-MD -MP -c $< -o $@
link_daemon = $(CC) $(CFLAGS) $(LINK_FLAGS) $(LDFLAGS) $^ $(DAEMON_LIBS) -o $@

# One short line for each step; V=1 shows the commands.
ifeq ($(V),1)
step = @mkdir -p $(@D); set -x;
else
step = @printf '  %-8s %s\n' $(1) $@; mkdir -p $(@D);
endif

.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:
.PHONY: all clean FORCE
all: $(BUILD)/smolderd $(BUILD)/smolder

include $(sort $(wildcard mk/*.mk))

$(BUILD)/release/%.o: %.c | $(GENERATED)
	$(call step,CC) $(compile)

$(BUILD)/%/libsmolder.a: $(addprefix $(BUILD)/%/,$(LIB_SOURCES:.c=.o))
	$(call step,AR) rm -f $@; $(AR) rcsT $@ $^

$(BUILD)/%/libdaemon.a: $(addprefix $(BUILD)/%/,$(DAEMON_SOURCES:.c=.o))
	$(call step,AR) rm -f $@; $(AR) rcsT $@ $^

$(BUILD)/smolderd: $(addprefix $(BUILD)/release/,daemon/main.o libdaemon.a libsmolder.a)
	$(call step,LINK) $(link_daemon)

$(BUILD)/smolder: $(call objects,release,$(CLI_SOURCES)) $(BUILD)/release/libsmolder.a
	$(call step,LINK) $(CC) $(CFLAGS) $(LINK_FLAGS) $(LDFLAGS) $^ $(CLI_LIBS) -o $@

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -name sysroot -prune -o -name roots -prune -o -name '*.d' -type f -print 2>/dev/null)
