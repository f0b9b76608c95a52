/* Keeps the table of when each release was seen. Failures are the connection's. */
#pragma once

#include "store/fold.h"
#include "store/record.h"

/* For a bucket that is being stored. `fold` has its rows' labels, within the caps. */
void releases_note_seen(struct db *db, const struct bucket *bucket, const struct fold *fold);

/* Takes back what a deleted import added for one of its rows, once its record is gone. */
void releases_note_deleted(struct db *db, const struct record *import, const struct labels *labels,
			   struct profile_sum cpu);
