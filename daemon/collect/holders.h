/* Turns the waits that BPF reports into a bucket's rows of the kind `holder`.
 *
 * A row has the labels of the thread that held the lock, and two that say who waited: `waiter`, a
 * function, and `waiter_service`. bpf/holders.h says where the waits come from, and convoys.h how
 * each is shared among its holders. */
#pragma once

#include "collect/convoys.h"
#include "naming/namer.h"
#include "profile/bucket.h"

typedef VEC(struct lock_wait_record) lock_waits;

/* What lasts from one bucket to the next. All zeroes is a new one. */
struct holders {
	struct convoys convoys;
	lock_waits past; /* the last bucket's, since a convoy may span its end */
};

/* Drops the waits that cannot be named, and returns how many those were. */
size_t holders_keep_covered(lock_waits *waits, struct name_sources *sources);

/* As namer_prepare(). */
void holders_prepare(const lock_waits *waits, struct name_sources *sources, int64_t time);

/* `namer` names stacks in `bucket`. `to_wall` is as for bucket_times_fill(). */
void holders_fill_bucket(struct holders *holders, const lock_waits *waits, struct namer *namer,
			 int64_t to_wall, struct bucket *bucket);

void holders_free(struct holders *holders);
