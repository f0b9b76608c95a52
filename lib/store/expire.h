/* Deleting what is too old, and what nothing uses any more. All of it is for the writer. */
#pragma once

#include "store/state.h"

/* Jobs that each take one small step. */
store_job store_expire, store_sweep;

/* Rollups of one sort lose their children once their slot has been over for `age`. */
struct detail_rule {
	enum import_sort imported;
	enum tier tier;
	int64_t age;
};

/* Deletes one set of siblings under the first rule that applies to any. Returns the id of the
 * rollup that lost them, or 0. */
int64_t expire_detail(struct store *store, const struct detail_rule *rules, size_t count);

/* Deletes a root alone. If it has children, they become roots, and so no sample is lost yet. */
void expire_root(struct store *store, int64_t id);

/* Deletes a record and all beneath it. */
void expire_family(struct store *store, int64_t id);

/* Each returns whether it deleted anything. */
bool expire_capture(struct db *db, int64_t stored_before);
bool expire_releases(struct db *db, int64_t unseen_since);
