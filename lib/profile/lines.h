/* Lines, where they are kept apart from their stacks. The store and a fleet both keep stacks of
 * functions, so that lines cost nothing to a query that does not ask for them. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"
#include "profile/bucket.h"

/* The line that was running, and the one at which that build's function starts. 0 if unknown. */
struct frame_line {
	uint32_t at, first;
};

typedef VEC(struct frame_line) frame_line_vec;

struct placed_frame {
	uint32_t function, at, node;
};

/* Puts stacks with lines into a profile. Set the first member. */
struct line_placer {
	struct profile *profile;
	struct map frames; /* by their function's frame and their line */
	/* The last stack. The next one is likely to start as it does. */
	VEC(struct placed_frame) last;
};

/* The node for a stack of the profile's frames, from the root, at the first `line_count` lines. The
 * functions then start where those lines say. */
uint32_t line_placer_add(struct line_placer *placer, const id_vec *functions,
			 const struct frame_line *lines, size_t line_count);

void line_placer_free(struct line_placer *placer);

/* A division says how one entry divides among sets of lines, in bytes that need nothing else to be
 * read. Empty bytes are one part with no lines. docs/fleet-tables.md has the format.
 *
 * To write one, set `out`, start it and add each part. The caller frees `last`. */
struct division_writer {
	struct buf *out;
	bool has_samples, has_weights;
	frame_line_vec last;
};

void division_start(struct division_writer *writer, const struct bucket_entry *parts, size_t count);
void division_add(struct division_writer *writer, const struct bucket_entry *part,
		  const frame_line_vec *lines);

struct division_reader {
	struct cursor bytes;
	uint64_t parts_left;
	bool has_samples, has_weights;

	/* The part that was read last. Its numbers count only as proportions. */
	struct profile_sum share;
	frame_line_vec lines; /* from the root; the frames beyond them have none */
};

/* `reader` starts as all zeroes, and may be used again. The caller frees its `lines`. */
void division_open(struct division_reader *reader, struct cursor bytes);

/* False at the end, or where the bytes are malformed. */
bool division_next(struct division_reader *reader);
