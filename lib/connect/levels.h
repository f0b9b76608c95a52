/* Pyroscope's FlameGraph message: a table of names, and a list of bars for each depth. */
#pragma once

#include "connect/message.h"

/* Writes its fields. What pruning cuts from a node becomes a child called "other". */
MUST_CHECK int connect_add_levels(struct connect_writer *writer, const struct profile *profile,
				  size_t max_nodes, struct error *err);
