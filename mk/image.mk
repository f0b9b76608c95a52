# `make image` leaves a container image in build/image. It is made of this machine's build and
# libraries, so it needs no registry and no container runtime.

IMAGE ?= localhost/smolder:$(shell cut -s -d'"' -f2 lib/base/version.h)
IMAGE_ROOT := $(BUILD)/image/root
CA_BUNDLE ?= $(firstword $(wildcard /etc/pki/tls/certs/ca-bundle.crt) /etc/ssl/certs/ca-certificates.crt)

ifeq ($(IS_CROSS)$(filter image,$(MAKECMDGOALS)),1image)
$(error an image holds this machine's libraries, so make one for $(ARCH) on an $(ARCH) machine)
endif

.PHONY: image
image: all
	rm -rf $(BUILD)/image
	deploy/gather.sh $(IMAGE_ROOT) $(BUILD)/smolderd $(BUILD)/smolder
	strip --strip-debug $(IMAGE_ROOT)/usr/bin/*
	umask 022; install -D -m 644 $(CA_BUNDLE) $(IMAGE_ROOT)$(CA_BUNDLE)
	umask 022; install -D -m 644 LICENSE $(IMAGE_ROOT)/usr/share/doc/smolder/LICENSE
	umask 022; install -d $(IMAGE_ROOT)/var/lib/smolder
	deploy/pack.sh $(IMAGE_ROOT) $(IMAGE) /usr/bin/smolderd $(BUILD)/image/smolder.tar
	@echo "$(BUILD)/image/smolder.tar holds $(IMAGE)"
