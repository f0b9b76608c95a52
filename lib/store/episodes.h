/* Episodes in the store. All of an hour's are kept for as long as any bucket of that hour is. After
 * that, only its worst are, for as long as any collected data of their time. */
#pragma once

#include "profile/source.h"
#include "store/state.h"

/* Stores those that came with a collected bucket. */
void episodes_write(struct db *db, const struct record *bucket, const struct episodes *episodes);

/* Appends those that go to a fleet with this record: a bucket's own, or the worst of each hour. */
void episodes_of_record(struct db *db, const struct record *record, struct episodes *episodes);

/* Takes one small step, and returns whether it deleted anything. */
bool episodes_expire(struct db *db);

/* The `episodes` of the store's source. */
int store_read_episodes(struct source *source, const struct episode_request *request,
			struct episodes *result, struct error *err);
