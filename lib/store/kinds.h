/* The list of the kinds that a store holds, each with its one unit. Rows name their kinds
 * themselves, so the list only saves reading them all. Failures are the connection's. */
#pragma once

#include "profile/bucket.h"
#include "store/db.h"

/* Appends each kind of which there may be rows. */
void kinds_read(struct db *db, kind_vec *kinds);

/* Lists the kinds of a bucket that is being stored. It fails for a kind that is listed with
 * another unit, or is one too many. */
void kinds_note(struct db *db, const struct bucket *bucket);

/* An import of this kind was deleted. If it was the last, the name is free again. */
void kinds_note_deleted(struct db *db, const struct kind *kind);

/* Forgets the kinds that are older than every record, and returns whether there were any. */
bool kinds_sweep(struct db *db);
