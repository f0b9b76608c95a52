/* Lines and inlined calls from Go's own table, so that a stripped program has them too.
 * For a worker only. */
#pragma once

#include "binary/details.h"
#include "runtimes/go/pclntab.h"

/* `trees` is from pclntab_inline_trees(). Go's wrappers are marked as hidden, since Go's own stacks
 * leave them out. */
void go_lines_read(const struct pclntab *table, struct cursor trees, struct code_details *details);
