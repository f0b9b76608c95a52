/* Says which offset in a method's IL each stretch of its machine code came from. The runtime calls
 * these "bounds", and keeps them in the method's debug information. */
#pragma once

#include "runtimes/memory_window.h"

#define DOTNET_NO_IL UINT32_MAX

/* Appends the bounds of the information at an address, for dotnet_il_at(). Since .NET 10 they are
 * packed into bits. Appends nothing if they cannot be read. */
void dotnet_read_bounds(struct memory_window *memory, uint64_t address, bool is_packed,
			struct buf *out);

/* What the JIT writes starts with some more, which this passes over. */
uint64_t dotnet_skip_jit_extras(struct memory_window *memory, uint32_t major, uint64_t address);

/* DOTNET_NO_IL if it came from none. */
uint32_t dotnet_il_at(struct cursor bounds, uint32_t offset);
