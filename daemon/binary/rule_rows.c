#include "binary/rule_rows.h"

#include "arch/registers.h"
#include "base/units.h"

_Static_assert(sizeof(struct unwind_rule) == TABLE_RULE_CELLS * sizeof(uint32_t), "");

struct unwind_rule rule_at_depth(unsigned int base, int32_t depth)
{
	return (struct unwind_rule){
		.kind = RULE_OFFSET,
		.base = base,
		.offset = depth + CALL_PUSHES,
		.ip = HAS_LINK_REGISTER ? saved_make(SAVED_IN_REGISTER, REG_LINK) :
					  saved_at(SAVED_AT_CFA, RETURN_SLOT),
	};
}

int16_t saved_in_frame(const struct unwind_rule *rule, int64_t bytes)
{
	int16_t saved = saved_at(SAVED_AT_CFA, bytes);

	if (saved_how(saved) != SAVED_LOST || rule->kind != RULE_OFFSET ||
	    (rule->base != REG_SP && rule->base != REG_FP))
		return saved;
	return saved_at(rule->base == REG_SP ? SAVED_AT_SP : SAVED_AT_FP, rule->offset + bytes);
}

int16_t saved_at(enum saved_how how, int64_t bytes)
{
	if (bytes % 8 || bytes / 8 < -SAVED_NUMBER_LIMIT || bytes / 8 >= SAVED_NUMBER_LIMIT)
		return saved_make(SAVED_LOST, 0);
	return saved_make(how, bytes / 8);
}

static uint32_t intern_rule(struct rule_rows *rows, const struct unwind_rule *rule)
{
	bool added;
	struct map_entry *entry =
		map_insert(&rows->rule_numbers, hash_bytes(rule, sizeof(*rule), 0), &added);

	if (added) {
		entry->value = rows->rules.count;
		vec_push(&rows->rules, *rule);
	}
	return entry->value;
}

/* A file has a few hundred rules, and tens of thousands of rows. */
static uint32_t rule_number(struct rule_rows *rows, const struct unwind_rule *rule)
{
	uint64_t words[2];
	uint32_t *recent;

	memcpy(words, rule, sizeof(words));
	recent = &rows->recent[(words[0] + 31 * words[1]) * 0x9e3779b97f4a7c15ULL >>
			       (64 - RECENT_RULE_BITS)];
	if (!rows->rules.count || memcmp(&rows->rules.items[*recent], rule, sizeof(*rule)) != 0)
		*recent = intern_rule(rows, rule);
	return *recent;
}

static size_t cells_needed(const struct rule_rows *rows, size_t blocks)
{
	return TABLE_HEADER_CELLS + rows->rules.count * TABLE_RULE_CELLS + blocks + 1 +
	       rows->rows.count;
}

static void begin(struct rule_rows *rows, uint64_t offset)
{
	rows->first_block = offset >> TABLE_BLOCK_BITS;
	rows->last_offset = rows->first_block << TABLE_BLOCK_BITS;
	vec_push(&rows->rows, rule_number(rows, &(struct unwind_rule){ .kind = RULE_NONE }));
}

void rule_rows_add(struct rule_rows *rows, uint64_t address, const struct unwind_rule *rule)
{
	uint64_t offset = address + rows->offset_of_zero;

	if (offset > UINT32_MAX || offset < rows->last_offset || rows->full)
		return;
	if (!rows->rows.count)
		begin(rows, offset);

	size_t blocks = (offset >> TABLE_BLOCK_BITS) - rows->first_block + 1;

	rows->full =
		cells_needed(rows, blocks) >= rows->max_cells || rows->rules.count > ROW_RULE_MASK;
	if (rows->full)
		return;

	uint32_t number = rule_number(rows, rule);
	uint32_t row = (uint32_t)offset << ROW_RULE_BITS | number;

	if (number == (vec_last(&rows->rows) & ROW_RULE_MASK))
		return;
	if (offset == rows->last_offset && rows->index.count) {
		vec_last(&rows->rows) = row;
		return;
	}
	while (rows->index.count < blocks)
		vec_push(&rows->index, rows->rows.count);
	vec_push(&rows->rows, row);
	rows->last_offset = offset;
}

int rule_rows_finish(struct rule_rows *rows, struct unwind_table *ret, struct error *err)
{
	if (rows->full)
		return error_set(err, -ENOMEM, "its unwind table is larger than %s",
				 format_size(rows->max_cells * sizeof(uint32_t)).text);
	if (!rows->rows.count)
		begin(rows, 0);

	struct unwind_table table = {};
	size_t count = rows->rows.count;
	size_t index_at = TABLE_HEADER_CELLS + rows->rules.count * TABLE_RULE_CELLS;
	size_t rows_at = index_at + rows->index.count + 1;

	table.place = (struct table_place){ .index = index_at,
					    .first_block = rows->first_block,
					    .blocks = rows->index.count };
	/* The rows are most of a table, so their memory becomes its own. */
	vec_resize(&rows->rows, roundup(rows_at + count, TABLE_LINE_CELLS));
	table.cells.count = table.cells.capacity = rows->rows.count;
	table.cells.items = MOVE(rows->rows.items);

	uint32_t *cells = table.cells.items;

	memmove(cells + rows_at, cells, count * sizeof(*cells));
	memset(cells, 0, TABLE_HEADER_CELLS * sizeof(*cells));
	memcpy(cells + TABLE_HEADER_CELLS, rows->rules.items,
	       rows->rules.count * sizeof(struct unwind_rule));
	for (size_t block = 0; block < rows->index.count; block++)
		cells[index_at + block] = rows_at + rows->index.items[block];
	cells[rows_at - 1] = rows_at + count;
	*ret = table;
	return 0;
}

void rule_rows_free(struct rule_rows *rows)
{
	vec_free(&rows->rules);
	vec_free(&rows->index);
	vec_free(&rows->rows);
	map_free(&rows->rule_numbers);
}

void unwind_table_free(struct unwind_table *table)
{
	vec_free(&table->cells);
}
