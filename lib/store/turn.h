/* Turns and transactions: the one path by which anything is written. Nothing is committed that
 * would take the store past its size cap. writer.h adds the making of room. */
#pragma once

#include "store/state.h"

/* Waits for the turn to write, and reads the clocks. -EROFS if the store is open for reading. */
MUST_CHECK int store_take_turn(struct store *store, enum priority priority, struct error *err);

/* Notes for the status how the turn went (a job's result, or an error), and returns that. */
int store_end_turn(struct store *store, int result, const struct error *err);

/* The bytes that a transaction would have added to the file and to the log. */
struct room_needed {
	uint64_t file, log;
};

#define NO_ROOM 2

/* Within a turn: runs a job once. Returns its result, an error, or NO_ROOM with `need` set. */
MUST_CHECK int store_attempt(struct store *store, store_job *job, void *context,
			     struct room_needed *need, struct error *err);

/* Within a turn: runs a job that only deletes or shrinks, for which there is always room. */
MUST_CHECK int store_transact_shrinking(struct store *store, store_job *job, void *context,
					struct error *err);

/* Within a turn: empties the log, stopping this process's queries if they are in the way. */
MUST_CHECK int store_empty_log(struct store *store, struct error *err);

/* A job that changes nothing but the row of state that every commit writes. */
store_job store_save_state;
