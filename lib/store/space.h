/* The size cap's arithmetic. The cap covers the file, the write-ahead log and the log's index, so
 * the file gets what is left after a reserve for the other two. All of it is for the writer. */
#pragma once

#include "store/state.h"

struct space {
	uint64_t file; /* as it will be once the log is folded in */
	uint64_t used; /* the file less its free pages */
	uint64_t log;
};

struct space space_measure(struct store *store);
uint64_t space_log_reserve(const struct store *store);
uint64_t space_file_limit(const struct store *store);

/* The part of that which is kept free, so that the next buckets need not make room themselves. */
uint64_t space_headroom(const struct store *store);

/* What the cap leaves for the log, beside a file of this size. */
uint64_t space_log_limit(const struct store *store, uint64_t file);

/* What the open transaction will add to the log: exact if that is over `limit`, else a bound. */
uint64_t space_dirty(struct store *store, uint64_t limit);

/* How many rows or pages one step may touch, and stay well within the log's reserve. */
int64_t space_step_size(const struct store *store);

/* Folds the log in and empties it; false if a reader is in the way. With `insist`, this process's
 * readers are told to stop. */
bool space_empty_log(struct store *store, bool insist);

/* A job that gives some free pages back to the file system. */
store_job space_vacuum;
