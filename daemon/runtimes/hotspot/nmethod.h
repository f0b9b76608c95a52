/* Reads a compiled method's debug information, to learn which methods are running at an address. */
#pragma once

#include "runtimes/hotspot/scopes.h"

struct hotspot_site {
	uint64_t nmethod;	      /* its address */
	struct hotspot_scopes scopes; /* one at least */
};

/* For the head of a compiled frame. Returns false if that code has gone, or makes no sense. */
bool hotspot_read_site(struct hotspot_vm *vm, uint64_t head, struct hotspot_site *ret);

/* Whether the code is still there, and so too all that was read of its methods meanwhile. */
bool hotspot_site_holds(struct hotspot_vm *vm, uint64_t head, const struct hotspot_site *site);

/* The head of a frame that is at this address now; 0 if that is in no compiled method. */
uint64_t hotspot_head_at(struct hotspot_vm *vm, uint64_t address);

/* The size in words of a frame of the compiled method or stub at an address; 0 if there is none. */
uint32_t hotspot_frame_size(struct hotspot_vm *vm, uint64_t address);
