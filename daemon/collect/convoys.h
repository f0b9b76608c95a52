/* Shares each wait for a lock among the threads that held the lock while it lasted.
 *
 * The thread that wakes a waiter is only the last of them. Say that one thread holds a lock for a
 * second, while eight others queue up that each need it for a microsecond. Seven of those are woken
 * by the waiter before them, but all eight seconds are the first thread's doing. So each release
 * has a tenure, which is the time since the release before it, and a wait is charged to the tenures
 * that it overlaps.
 *
 * Only the releases that end a sampled wait are known. The parts of waits that no known tenure
 * covers go to that lock's known holders, in proportion to the waiting that each did cause. */
#pragma once

#include "base/map.h"
#include "bpf/shared.h"

struct named_wait {
	struct lock_wait_record record;
	bool is_past; /* an earlier bucket has charged it, but later waits may overlap its tenure */
	bool for_lock;	/* and not for work, say */
	bool timed_out; /* set here: it stands for waits that timed out too */
	/* Hashes of the functions that waited and that released. They tell which waits are for one
	 * lock where each thread sleeps on a futex of its own, as in Java. */
	uint64_t waiter, holder;
	uint64_t service; /* a hash of the waiter's, if another process released the lock */
};

/* Waits that timed out, by thread, which the next release that wakes it explains. All zeroes has
 * none. */
struct convoys {
	struct map unexplained;
};

/* `weight` of the wait is the doing of the holder in `release`, which is NULL if none was seen. */
typedef void convoy_charge(void *context, const struct named_wait *wait,
			   const struct named_wait *release, uint64_t weight);

/* Give it each bucket's waits in turn. It reorders and changes them. */
void convoys_share(struct convoys *convoys, struct named_wait *waits, size_t count,
		   convoy_charge *charge, void *context);

void convoys_free(struct convoys *convoys);
