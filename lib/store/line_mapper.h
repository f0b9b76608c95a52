/* Copies stored stacks into a profile with their lines, as a node mapper does without them. */
#pragma once

#include "store/body.h"
#include "store/dictionary.h"

/* Set the first two members. */
struct line_mapper {
	struct body_reader *reader;
	struct frame_reader *frames;

	size_t row; /* the one whose variants the reader holds, plus one */
	struct line_placer placer;
	id_vec functions;
	entry_vec shares, divided;
};

/* Call it for each record, once its totals, stacks and nodes are read. */
void line_mapper_start(struct line_mapper *mapper, const struct record *record,
		       const struct rows *rows);

/* Whether the record has any line. */
static inline bool line_mapper_has_lines(const struct line_mapper *mapper)
{
	return mapper->reader->lines.blob.size > 0;
}

/* `entries` are of the row at `index`, or are parts of its entries. This divides each among its
 * lines, and turns their nodes into the profile's. */
void line_mapper_divide(struct line_mapper *mapper, const struct rows *rows, size_t index,
			entry_vec *entries);

size_t line_mapper_bytes(const struct line_mapper *mapper);
void line_mapper_free(struct line_mapper *mapper);
