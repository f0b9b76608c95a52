/* Which methods are running at an address in a compiled method, and at which bytecodes.
 *
 * HotSpot records that at points: by default only at calls, and where a loop polls for a safepoint.
 * A caller is always at a point. A leaf is usually between two, and then gets only what is sure. */
#pragma once

#include "runtimes/hotspot/vm.h"

#define HOTSPOT_MAX_INLINED 128
#define HOTSPOT_NO_BYTECODE UINT32_MAX

/* The addresses of an nmethod's instructions and tables. */
struct nmethod_tables {
	uint64_t code, pcs, pcs_end, scopes, metadata;
};

struct hotspot_scope {
	uint64_t method;   /* the address of a Method */
	uint32_t bytecode; /* the index of the one that is running */
};

struct hotspot_scopes {
	size_t count;					 /* 0 if nothing is recorded */
	struct hotspot_scope items[HOTSPOT_MAX_INLINED]; /* outermost first */
	/* If the address is between two points, the innermost method is somewhere from this
	 * bytecode to its own. Otherwise the two are equal. */
	uint32_t since;
};

/* Returns false if the tables make no sense. */
bool hotspot_read_scopes(struct hotspot_vm *vm, const struct nmethod_tables *tables,
			 uint64_t address, struct hotspot_scopes *ret);
