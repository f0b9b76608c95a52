/* What a runtime has learnt for the ids in its frames, such as functions' names: kept while in use,
 * within a budget of which no one process or user can take all. The caller locks. */
#pragma once

#include "base/clock.h"
#include "base/map.h"
#include "bpf/shares.h"

/* Longer than BPF takes to send an id again, and than a bucket or capture after that. */
#define ID_CACHE_LIFETIME (150 * SECOND)
#define ID_CACHE_SHARES	  4 /* a process may add this part of the budget in a lifetime */

/* Start with the budget set, and all else zero. */
struct id_cache {
	size_t budget;
	struct map by_id;
	int64_t trimmed;
	struct shares held; /* of the bytes, by the payers of the jobs that added them */
};

/* What one process has added to a cache lately. It starts as all zeroes. */
struct id_share {
	size_t bytes;
	int64_t since;
};

/* NULL if it is not known. Valid until this thread next calls id_cache_unpin(), even if the entry
 * is replaced or trimmed meanwhile. So is what id_cache_put() gives. */
void *id_cache_use(struct id_cache *cache, uint64_t id, int64_t now);

bool id_cache_admits(const struct id_cache *cache, struct id_share *share, int64_t now);

/* For a cache whose entries can all be learnt again, in place of id_cache_admits(): if it is full,
 * forgets those that were used least lately, of the user who holds most. */
void id_cache_make_room(struct id_cache *cache);

/* Gives `size` bytes to fill in, in place of any that the id had. For a new id, call one of those
 * two first. `share` may be NULL. */
__attribute__((returns_nonnull)) void *id_cache_put(struct id_cache *cache, struct id_share *share,
						    uint64_t id, size_t size, int64_t now);

/* Forgets those that are out of use. It may be called as often as is convenient. */
void id_cache_trim(struct id_cache *cache, int64_t now);

/* The collector calls this after each call of a runtime's. */
void id_cache_unpin(void);

/* Leaves it empty, with its budget. */
void id_cache_free(struct id_cache *cache);
