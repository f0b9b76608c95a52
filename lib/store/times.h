/* Fine times: where in its bucket each sample lies, and which thread it is of. They are kept beside
 * a bucket's stacks, in the order of its rows and their entries; docs/store-format.md has the
 * format. */
#pragma once

#include "profile/source.h"
#include "store/bits.h"
#include "store/rows.h"

#define TIME_UNIT SOURCE_FINE_RESOLUTION

typedef VEC(struct sample_time) time_vec;

/* Set the first member, and leave the rest zero. */
struct times_writer {
	struct window bucket;
	struct buf blob;

	struct buf row;
	id_vec threads;
	uint32_t last_tid;
};

/* Appends the times of the next row, which has these normalized entries. `times` names its nodes,
 * and is sorted here. Unless each sample has a time, the row is stored as having none. */
void times_write_row(struct times_writer *writer, const entry_vec *entries, time_vec *times);
void times_writer_free(struct times_writer *writer);

/* A sample as it is read. Times count from the bucket's start. */
struct placed_sample {
	int64_t from, to; /* equal, unless it is a wait whose true length is known */
	double weight;
	uint32_t tid;
};

/* Set the first two members, and leave the rest zero. */
struct times_reader {
	struct cursor blob;
	int64_t length; /* of the bucket */
	VEC(struct placed_sample) samples;

	struct bit_reader row;
	uint32_t units; /* in the bucket */
	bool has_waits;
	id_vec threads;
	uint32_t last_tid;
};

/* Moves to the next row, and returns whether it has times. Those after the blob's end have none. */
bool times_next_row(struct times_reader *reader);

/* Replaces `samples` with those of the row's next entry. Their weights add up to the entry's.
 * Malformed times fail `blob`. */
void times_next_entry(struct times_reader *reader, const struct bucket_entry *entry);
void times_reader_free(struct times_reader *reader);
