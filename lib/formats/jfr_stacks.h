/* Turns the stacks and labels of one JFR chunk's events into nodes of a profile. */
#pragma once

#include "formats/jfr_chunk.h"

/* What Pyroscope's Java agent sends beside a recording. An event's context is a number that stands
 * for a set of labels. All zeroes is an empty one. */
struct jfr_labels {
	struct buf inflated;
	struct map contexts, strings; /* by number: an index into `parts` */
	VEC(struct cursor) parts;
};

/* Reads the reader's `options.jfr_labels`, if it has any. */
MUST_CHECK int jfr_labels_read(struct reader *reader, struct jfr_labels *ret, struct error *err);
void jfr_labels_free(struct jfr_labels *labels);

/* Set the first three, and leave the rest zero. */
struct jfr_stacks {
	struct jfr_chunk *chunk;
	struct profile *profile;
	/* With these, even if they are empty, each stack starts with its thread and its labels. */
	const struct jfr_labels *labels;

	struct map roots, nodes, methods;
	id_vec frames;
	struct buf class, name, text;
};

MUST_CHECK int jfr_stacks_node(struct jfr_stacks *stacks, const struct jfr_record *event,
			       uint32_t *ret, struct error *err);
void jfr_stacks_free(struct jfr_stacks *stacks);

/* The name of the event's thread, and its id in the system, which a virtual thread lacks. */
const char *jfr_thread_name(struct jfr_chunk *chunk, const struct jfr_record *event, uint32_t *tid,
			    struct buf *out);
