/* What is remembered of recent pushes, to place the next ones. Not safe from several threads.
 * A stream is the pushes of one kind with the same labels. `now` is on the monotonic clock. */
#pragma once

#include "profile/bucket.h"

/* All zeroes is an empty one. */
struct streams {
	struct map by_key;
	struct map seen; /* for each key, when it was last noted */
};

/* For retries and sessions: whether a key was noted in the last few minutes. */
bool streams_have_seen(const struct streams *streams, uint64_t key);
void streams_note_seen(struct streams *streams, uint64_t key, int64_t now);

/* Gives a bucket with no length the time since the last one of its stream. */
void streams_fill_length(struct streams *streams, uint64_t key, struct bucket *bucket, int64_t now);

/* Tells apart processes that send with the same labels, so that their levels are added and not
 * averaged. One process's windows follow each other, so a window that overlaps another is from
 * another process. Returns the process's number, from 1. One that restarts keeps its number. */
size_t streams_find_replica(struct streams *streams, uint64_t key, struct window window,
			    int64_t now);

void streams_expire(struct streams *streams, int64_t now);
void streams_free(struct streams *streams);
