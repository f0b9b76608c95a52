/* A method's table of lines, in the form that HotSpot keeps it. It is untrusted. */
#pragma once

#include "base/cursor.h"
#include "runtimes/hotspot/vm.h"

/* Appends the table of the ConstMethod at an address, or nothing if it has none. What it appends is
 * the same in every version. */
void hotspot_read_lines(struct hotspot_vm *vm, uint64_t constant, struct buf *out);

/* The line of the bytecode at an index, as in a stack trace; 0 if the table does not say. */
uint32_t hotspot_line_at(struct cursor table, uint32_t bytecode);
