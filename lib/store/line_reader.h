/* Reads what line_writer.h makes. */
#pragma once

#include "store/sites.h"
#include "store/variants.h"

struct line_row {
	uint64_t start; /* in bits */
	uint32_t size;	/* 0 if each entry is whole at its sites' first lines */
	uint32_t known; /* how many lines there were when it was written */
};

/* All zeroes is ready for line_reader_open(). */
struct line_reader {
	struct buf blob; /* the caller fills it; empty for a record with no lines */
	struct sites own_sites;
	struct site_path path;
	VEC(struct line_row) rows;
	struct cursor bits;

	/* Of the row that was read last, sorted. */
	struct variants variants;
	uint32_t known;
	entry_vec entries;
	id_vec open_depths, dense;
	frame_line_vec lines;
};

/* `shared` are the sites of a shared tree, or NULL if the record has its own. Returns false if the
 * blob is malformed, as does the next one. */
bool line_reader_open(struct line_reader *reader, const struct rows *rows, const node_vec *nodes,
		      struct sites *shared);

/* Replaces `variants` with those of one of the rows. Each entry has at least one. */
bool line_reader_read_row(struct line_reader *reader, const struct rows *rows, size_t index);

/* One of those variants' lines, from the root. `path` is then at its stack. */
const frame_line_vec *line_reader_lines(struct line_reader *reader, const struct variant *variant);

size_t line_reader_bytes(const struct line_reader *reader);
void line_reader_free(struct line_reader *reader);
DEFINE_AUTO_VALUE(line_reader, line_reader_free);
