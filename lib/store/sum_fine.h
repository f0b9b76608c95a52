/* Adds a bucket to a result by its fine times, in place of sum_add_rows(). */
#pragma once

#include "store/cut.h"
#include "store/sum.h"

/* Set the first member, and leave the rest zero. */
struct fine_sum {
	struct result_sum *sum;
	struct cutter cutter;

	struct buf blob;
	struct times_reader times;
	entry_vec entries;
	piece_sum_vec pieces;
};

/* Whether the record is a bucket that the request does not take whole. If so, the cutter has its
 * pieces. Call it before the others. */
bool fine_sum_cuts(struct fine_sum *fine, const struct record *record);

/* Reads the bucket's stacks and times. Nothing is added yet. */
void fine_sum_read(struct fine_sum *fine, const struct record *record);

/* Adds what the chosen rows have in each piece that the request wants. */
void fine_sum_add_pieces(struct fine_sum *fine, const struct record *record);

/* Appends the samples of the chosen rows to the result's `timed`. */
void fine_sum_list_samples(struct fine_sum *fine, const struct record *record);

void fine_sum_free(struct fine_sum *fine);
