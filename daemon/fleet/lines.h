/* Divides the stacks that a read has summed among their lines. That is a second query, so lines
 * never decide which stacks are kept, nor change their weights. */
#pragma once

#include "fleet/selection.h"
#include "profile/lines.h"

/* One way in which a stack's entries were divided, and the sum of the entries that had it. */
struct stack_division {
	uint32_t group, slice; /* 0 unless the read is itemized */
	uint64_t stack;
	struct profile_sum sum;
	double priority;
	struct cursor bytes;
};

struct line_part {
	uint32_t node;
	struct profile_sum sum;
};

/* All zeroes is an empty one. */
struct stack_lines {
	struct buf reply;
	VEC(struct stack_division) divisions; /* by cell and stack */
	struct line_placer placer;
	struct division_reader reader;
	id_vec functions;
	VEC(struct line_part) parts;
};

/* `stacks` are the rows of a table of ids, from wire_u64(). `count` is the number of sums that were
 * read. */
MUST_CHECK int stack_lines_fetch(struct stack_lines *lines, const struct row_selection *selection,
				 const struct buf *stacks, size_t count, struct error *err);

/* Replaces `parts` with the parts of `whole`, which is the sum of `stack` in a cell, or in all
 * cells if that is NULL. They add up to it. */
void stack_lines_divide(struct stack_lines *lines, const struct source_cell *cell, uint64_t stack,
			struct line_part whole);

size_t stack_lines_bytes(const struct stack_lines *lines);
void stack_lines_free(struct stack_lines *lines);
