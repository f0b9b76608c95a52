/* Reads a compiled method's debug information, to learn which methods are running at an address. */
#pragma once

#include "runtimes/hotspot/vm.h"

#define HOTSPOT_MAX_INLINED 128

struct hotspot_site {
	uint64_t nmethod; /* its address */
	size_t count;
	uint64_t methods[HOTSPOT_MAX_INLINED]; /* the addresses of Methods, innermost first */
};

/* For the head of a compiled frame. Returns false if that code has gone, or makes no sense. */
bool hotspot_read_site(struct hotspot_vm *vm, uint64_t head, struct hotspot_site *ret);

/* Whether the code is still there, and so too all that was read of its methods meanwhile. */
bool hotspot_site_holds(struct hotspot_vm *vm, uint64_t head, const struct hotspot_site *site);
