/* Chooses what to roll up next, and keeps each rollup the sum of its children. */
#pragma once

#include "store/state.h"

/* Its context is a digest. If that has no record, the job may name one and do nothing. */
store_job store_roll_up;

/* After damage stopped that: repairs the records that it read. Does nothing if they are sound. */
store_job store_repair_rollup;

/* Leaves the records that are next in line as roots for good. */
store_job store_skip_rollup;

/* The number of slots that wait to be rolled up. */
uint64_t rollups_count_due(struct db *db, int64_t wall);
