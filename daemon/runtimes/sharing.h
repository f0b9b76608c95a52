/* Counts the files or processes that share a runtime's cache of names. */
#pragma once

#include <sys/random.h>

#include "base/clock.h"

/* It starts as all zeroes. */
struct sharing {
	size_t users;
	uint64_t secret;
};

/* Gives the secret to mix into ids, so that no process can forge another's. An empty cache
 * gets a new one, so that BPF takes nothing to have been sent to it already. */
static inline uint64_t sharing_join(struct sharing *sharing)
{
	if (sharing->users++ == 0 &&
	    getrandom(&sharing->secret, sizeof(sharing->secret), GRND_NONBLOCK) < 0)
		sharing->secret = clock_monotonic();
	return sharing->secret;
}

/* Returns whether that was the last user, so that the cache can go. */
static inline bool sharing_leave(struct sharing *sharing)
{
	return --sharing->users == 0;
}
