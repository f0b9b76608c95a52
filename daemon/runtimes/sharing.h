/* Counts the files or processes that share a runtime's caches of names. */
#pragma once

#include <sys/random.h>

#include "runtimes/id_cache.h"

/* Start with the caches set, and all else zero. */
struct sharing {
	struct id_cache *caches[2]; /* the second may be NULL */
	size_t users;
	uint64_t secret;
};

/* Gives the secret to mix into ids, so that no process can forge another's. Empty caches get a new
 * one, so that BPF takes nothing to have been sent to them already. */
static inline uint64_t sharing_join(struct sharing *sharing)
{
	if (sharing->users++ == 0 &&
	    getrandom(&sharing->secret, sizeof(sharing->secret), GRND_NONBLOCK) < 0)
		sharing->secret = clock_monotonic();
	return sharing->secret;
}

/* The last user empties the caches. */
static inline void sharing_leave(struct sharing *sharing)
{
	if (--sharing->users)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(sharing->caches) && sharing->caches[i]; i++)
		id_cache_free(sharing->caches[i]);
}
