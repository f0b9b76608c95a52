/* Shares out the array of tables, whose size is the budget. Equal tables are kept once. */
#pragma once

#include "binary/rule_rows.h"

struct placed_table {
	struct table_place place;
	size_t cells;
	uint64_t hash;
	size_t users;
};

struct table_space {
	uint32_t *cells; /* which BPF reads */
	size_t capacity, used;
	VEC(struct placed_table *) tables; /* in the order in which they lie */
	struct map by_hash;
	uint64_t evictions;

	/* Must make every user give the table up, and BPF stop finding it. */
	void (*evict)(void *context, struct placed_table *table);
	void *context;
};

/* Copies a table in, or finds its twin. To make room it evicts the run of neighbours that has been
 * out of use longest, but none that was used in the last two ticks: then it returns NULL. */
struct placed_table *table_space_add(struct table_space *space, const struct unwind_table *table,
				     uint32_t tick);

/* Accepts NULL. */
void table_space_release(struct table_space *space, struct placed_table *table);

void table_space_free(struct table_space *space);
