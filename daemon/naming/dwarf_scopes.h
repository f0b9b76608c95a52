/* Full names for the C++ functions to which GCC gives no linkage name in DWARF: lambdas, and all
 * else that is private to one source file. For a worker only. */
#pragma once

#include <elfutils/libdw.h>

#include "base/buf.h"
#include "base/map.h"
#include "base/vec.h"

struct scope_member {
	Dwarf_Die parent;
	uint32_t lambda; /* for a lambda's type, its number within its function, from 1 */
};

/* All zeroes is an empty one. It is valid for as long as the Dwarf that it has been used with. */
struct dwarf_scopes {
	struct map
		index; /* from an entry's address to its member; a unit's says that it was read */
	VEC(struct scope_member) members;
};

/* Replaces the buffer's content with a function's name, demangled and with its scopes. It is left
 * empty for one that has no name. */
void dwarf_function_name(struct dwarf_scopes *scopes, Dwarf_Die *function, struct buf *out);

void dwarf_scopes_free(struct dwarf_scopes *scopes);
