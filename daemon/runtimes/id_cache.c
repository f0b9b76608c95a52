#include "runtimes/id_cache.h"

#include "base/vec.h"
#include "targets/jobs.h"

#define TRIM_EVERY     (10 * SECOND)
#define ENTRY_OVERHEAD 48 /* in the map and in malloc */

struct id_entry {
	int64_t used;
	uint32_t bytes, payer;
	size_t references; /* the cache's, and one for each time that it is pinned */
	char data[];
};

/* A job lets go of the lock while it reads memory, and must find its entries there afterwards. */
static __thread VEC(struct id_entry *) pinned;

static void *pin(struct id_entry *entry)
{
	entry->references++;
	vec_push(&pinned, entry);
	return entry->data;
}

static void release(struct id_entry *entry)
{
	if (--entry->references == 0)
		free(entry);
}

void id_cache_unpin(void)
{
	vec_for_each(entry, &pinned)
		release(*entry);
	vec_free(&pinned);
}

void *id_cache_use(struct id_cache *cache, uint64_t id, int64_t now)
{
	struct id_entry *entry = map_pointer(&cache->by_id, id);

	if (!entry)
		return NULL;
	entry->used = now;
	return pin(entry);
}

bool id_cache_admits(const struct id_cache *cache, struct id_share *share, int64_t now)
{
	if (now - share->since > ID_CACHE_LIFETIME)
		*share = (struct id_share){ .since = now };
	return shares_room(&cache->held, job_payer(), cache->budget) > 0 &&
	       share->bytes < cache->budget / ID_CACHE_SHARES;
}

static void free_entry(struct id_cache *cache, struct id_entry *entry)
{
	if (!entry)
		return;
	shares_charge(&cache->held, entry->payer, -(int64_t)entry->bytes);
	release(entry);
}

void *id_cache_put(struct id_cache *cache, struct id_share *share, uint64_t id, size_t size,
		   int64_t now)
{
	struct map_entry *slot = map_insert(&cache->by_id, id, NULL);
	struct id_entry *entry = xmalloc(sizeof(*entry) + size);

	entry->used = now;
	entry->bytes = sizeof(*entry) + size + ENTRY_OVERHEAD;
	entry->payer = job_payer();
	shares_charge(&cache->held, entry->payer, entry->bytes);
	if (share && !slot->pointer)
		share->bytes += entry->bytes;
	free_entry(cache, slot->pointer);
	slot->pointer = entry;
	entry->references = 1;
	return pin(entry);
}

struct expiry {
	struct id_cache *cache;
	int64_t before;
	uint32_t payer; /* whose entries may go; PAYER_COUNT for all */
};

static bool expire(struct map_entry *slot, void *context)
{
	const struct expiry *expiry = context;
	struct id_entry *entry = slot->pointer;

	if (entry->used >= expiry->before ||
	    (expiry->payer != PAYER_COUNT && expiry->payer != entry->payer))
		return false;
	free_entry(expiry->cache, entry);
	return true;
}

void id_cache_trim(struct id_cache *cache, int64_t now)
{
	if (now - cache->trimmed < TRIM_EVERY)
		return;
	cache->trimmed = now;
	map_remove_if(&cache->by_id, expire,
		      &(struct expiry){ cache, now - ID_CACHE_LIFETIME, PAYER_COUNT });
}

static uint32_t largest_holder(const struct id_cache *cache)
{
	uint32_t largest = 0;

	for (uint32_t payer = 0; payer < PAYER_COUNT; payer++)
		largest = cache->held.held[payer] > cache->held.held[largest] ? payer : largest;
	return largest;
}

void id_cache_make_room(struct id_cache *cache)
{
	while (cache->held.total >= cache->budget && cache->by_id.count) {
		int64_t oldest = INT64_MAX, newest = 0;
		uint32_t payer = largest_holder(cache);

		map_for_each(slot, &cache->by_id) {
			const struct id_entry *entry = slot->pointer;

			if (entry->payer != payer)
				continue;
			oldest = MIN(oldest, entry->used);
			newest = MAX(newest, entry->used);
		}
		map_remove_if(&cache->by_id, expire,
			      &(struct expiry){ cache, oldest + (newest - oldest) / 2 + 1, payer });
	}
}

void id_cache_free(struct id_cache *cache)
{
	map_for_each(slot, &cache->by_id)
		release(slot->pointer);
	map_free(&cache->by_id);
	*cache = (struct id_cache){ .budget = cache->budget };
}
