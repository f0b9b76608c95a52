/* Collects a file's rules in order of address, and lays them out as in bpf/unwind/table.h. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/vec.h"
#include "bpf/unwind/table.h"

struct unwind_table {
	VEC(uint32_t) cells; /* a whole number of lines */
	struct table_place place;
};

void unwind_table_free(struct unwind_table *table);
DEFINE_AUTO_VALUE(unwind_table, unwind_table_free);

#define RECENT_RULE_BITS 9

/* Start with `max_cells` set, and all else zero. */
struct rule_rows {
	size_t max_cells;
	uint64_t offset_of_zero; /* added to an address, gives its offset in the file */

	VEC(struct unwind_rule) rules;
	VEC(uint32_t) index, rows;
	struct map rule_numbers;
	uint32_t recent[1 << RECENT_RULE_BITS]; /* some of those numbers, by a quicker hash */
	uint64_t first_block, last_offset;
	bool full;
};

/* The rule holds from the address on. It replaces a rule given for the same address; one for a
 * lower address than the last is ignored. */
void rule_rows_add(struct rule_rows *rows, uint64_t address, const struct unwind_rule *rule);

static inline void rule_rows_add_kind(struct rule_rows *rows, uint64_t address, enum rule_kind kind)
{
	rule_rows_add(rows, address, &(struct unwind_rule){ .kind = kind });
}

/* -ENOMEM if the table would be over `max_cells`. */
MUST_CHECK int rule_rows_finish(struct rule_rows *rows, struct unwind_table *ret,
				struct error *err);

void rule_rows_free(struct rule_rows *rows);

/* The rule for a frame whose function was entered with SP `depth` bytes above register `base`, and
 * has left its return address where the call put it. */
struct unwind_rule rule_at_depth(unsigned int base, int32_t depth);

/* Where a register is saved, `bytes` from what `how` says; lost if a rule cannot say that. */
int16_t saved_at(enum saved_how how, int64_t bytes);

/* The same, from the CFA. The far end of a large frame is reached from the rule's base instead. */
int16_t saved_in_frame(const struct unwind_rule *rule, int64_t bytes);
