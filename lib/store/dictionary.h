/* Frames and label sets by number. Failures are the connection's.
 *
 * Each entry has a `used` that says how recent its last user is, and it is swept once no record is
 * that old. For collected data, `used` is a day. Imports have entries of their own, so that
 * deleting imports frees their space. There `used` is a second, stored as a negative number.
 * So it is for pushes, with DICTIONARY_PUSHED added to the second. */
#pragma once

#include "profile/bucket.h"
#include "store/record.h"

#define DICTIONARY_PUSHED INT64_C(10000000000000)

/* The writer's memory of what it has stored. All zeroes is an empty one. */
struct dictionary {
	struct map frames, sets; /* by hash: `used` in the high half, the id in the low */
	uint64_t sweeps;	 /* an id from before a sweep may be gone */
	uint64_t added_bytes[IMPORT_SORTS]; /* of new entries, until the commit saves them */
};

/* Each finds or adds one, for a record that will use it. A frame's running line is left out. */
uint32_t dictionary_frame(struct db *db, struct dictionary *dictionary, const struct frame *frame,
			  const struct record *user);
int64_t dictionary_set(struct db *db, struct dictionary *dictionary, const struct labels *labels,
		       const struct kind *kind, const struct record *user);

/* Deletes up to `limit` entries that no record can use, and returns whether there were any. */
bool dictionary_sweep(struct db *db, struct dictionary *dictionary, int64_t limit);

/* Also after a rollback, which may have taken entries away. */
void dictionary_forget(struct dictionary *dictionary);

/* A label set that is damaged reads as this service, so that its samples and their neighbours are
 * kept. */
#define SERVICE_DAMAGED "[damaged]"

/* Adds to `labels`. */
void dictionary_read_set(struct db *db, int64_t id, struct labels *labels);

/* Builds a profile's tree out of stored frames. Set the first two members. */
struct frame_reader {
	struct db *db;
	struct profile *into;
	/* The profile's id plus one for each stored id, in pages: ids come in dense runs, and this
	 * is looked up for every node. */
	VEC(uint32_t *) pages;
	struct arena memory;
};

void frame_reader_free(struct frame_reader *reader);

#define PAGE_FRAMES 1024

/* The profile's id for a stored frame; PROFILE_NONE if it is not read yet. */
static inline uint32_t frame_reader_find(const struct frame_reader *reader, uint32_t frame)
{
	size_t page = frame / PAGE_FRAMES;

	if (page >= reader->pages.count || !reader->pages.items[page])
		return PROFILE_NONE;
	return reader->pages.items[page][frame % PAGE_FRAMES] - 1;
}

uint32_t frame_reader_learn(struct frame_reader *reader, uint32_t frame);

/* The profile's id for a stored frame, which is read if need be. */
static inline uint32_t frame_reader_frame(struct frame_reader *reader, uint32_t frame)
{
	uint32_t id = frame_reader_find(reader, frame);

	return id == PROFILE_NONE ? frame_reader_learn(reader, frame) : id;
}

/* A node mapper's `child`, with a frame reader for its context. */
uint32_t frame_reader_child(void *context, uint32_t parent, uint32_t frame);

void stored_labels_encode(const struct labels *labels, struct buf *out);
void stored_labels_read(struct db *db, sqlite3_stmt *query, int column, struct labels *labels);
