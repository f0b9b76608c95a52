/* Makes a record's `lines`: for each entry, how it divides among sets of lines.
 * docs/store-format.md has the bits. */
#pragma once

#include "store/bits.h"
#include "store/sites.h"
#include "store/variants.h"

#define LINES_EXACT UINT32_MAX

/* Start with line_writer_start(), and do not move it afterwards. */
struct line_writer {
	uint64_t extra, seed; /* for variants_tidy() */
	struct site_path path;
	struct variants variants;
	size_t tidy_count;
	struct map lineless; /* the sites that do not exist yet, and have been met with no line */

	struct buf index, rows;
	struct bit_writer index_bits, row_bits;
	uint32_t known; /* the number of lines at the last row */
	entry_vec entries, shares;
	frame_line_vec lines;
	id_vec frames, open_depths, dense, last_dense;
};

/* `nodes` is the record's tree. It may grow, and new lines are added to `sites`. */
void line_writer_start(struct line_writer *writer, struct sites *sites, const node_vec *nodes,
		       uint64_t extra, uint64_t seed);

/* Adds a part of the entry with that row_key() and node. `lines` has one for each of its frames,
 * from the root. Parts count only as proportions of their entry. */
void line_writer_add(struct line_writer *writer, uint64_t row, const struct bucket_entry *part,
		     const struct frame_line *lines);

/* The same for a part whose lines are those of a profile's stack. */
void line_writer_add_stack(struct line_writer *writer, uint64_t row,
			   const struct bucket_entry *part, const struct profile *stacks,
			   uint32_t node);

/* Writes the record's next rows, from `first` up to `end`, and forgets all parts. */
void line_writer_write_rows(struct line_writer *writer, const struct rows *rows, size_t first,
			    size_t end);

/* Appends the blob. With `has_own_tree`, it takes the sites' unwritten lines. */
void line_writer_finish(struct line_writer *writer, bool has_own_tree, struct buf *out);

void line_writer_free(struct line_writer *writer);
DEFINE_AUTO_VALUE(line_writer, line_writer_free);
