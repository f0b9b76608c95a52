/* Shares out the array of tables, whose size is the budget. Equal tables are kept once. */
#pragma once

#include "binary/rule_rows.h"
#include "bpf/shares.h"

struct placed_table {
	struct table_place place;
	size_t cells;
	uint64_t hash;
	size_t users; /* files */
	uint32_t payer;
};

struct table_space {
	uint32_t *cells; /* which BPF reads */
	size_t capacity;
	VEC(struct placed_table *) tables; /* in the order in which they lie */
	struct map by_hash;
	uint64_t evictions;

	/* Is asked before cells are written, and may refuse. NULL if all of them can be. */
	bool (*provide)(void *context, size_t first_cell, size_t count);
	/* Must make every user give the table up, and BPF stop finding it. */
	void (*evict)(void *context, struct placed_table *table);
	void *context;

	struct shares used; /* cells */
};

/* Copies a table in, or finds its twin. To make room it evicts the run of neighbours that has been
 * out of use longest, or returns NULL. A table that was used in the last two ticks goes only if its
 * payer holds more than this one would. */
struct placed_table *table_space_add(struct table_space *space, const struct unwind_table *table,
				     uint32_t payer, uint32_t tick);

/* Has root pay for it, since more than one user needs it. */
void table_space_make_common(struct table_space *space, struct placed_table *table);

/* Accepts NULL. */
void table_space_release(struct table_space *space, struct placed_table *table);
