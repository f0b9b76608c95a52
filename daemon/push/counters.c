#include "push/counters.h"

#include <math.h>

#define MAX_BYTES MIB(128)
#define MEMORY	  (2 * HOUR)
/* While there is no room, those that were silent for this long give way. */
#define CROWDED_MEMORY (2 * MINUTE)

/* A stack's total never falls within one process, but rounding could make it seem to. */
#define RESTART_SHARE 0.001

struct totals {
	struct map weights; /* by the hash of a stack and its row's labels */
	int64_t taken;	    /* by the sender's clock */
	int64_t seen;
};

/* Leaves out a frame's root and twin, which depend on what else a profile holds. */
static uint64_t *hash_stacks(const struct profile *stacks)
{
	uint64_t *hashes = xcalloc(stacks->nodes.count, sizeof(*hashes));
	AUTO_FREE uint64_t *frames = xcalloc(stacks->frames.count + 1, sizeof(*frames));

	vec_for_each(frame, &stacks->frames)
		frames[frame - stacks->frames.items] = hash_string(
			frame_plain_name(frame), hash_string(frame->file ?: "", frame->at));
	for (size_t i = 1; i < stacks->nodes.count; i++)
		hashes[i] = hash_bytes(&frames[stacks->nodes.items[i].frame], sizeof(*frames),
				       hashes[stacks->nodes.items[i].parent]);
	return hashes;
}

static void add_up(const struct bucket *bucket, const uint64_t *hashes, struct map *weights)
{
	vec_for_each(row, &bucket->rows) {
		uint64_t labels = labels_hash(&row->labels);

		vec_for_each(entry, &row->entries)
			map_insert(weights, labels + hashes[entry->node], NULL)->value +=
				entry->weight;
	}
}

static bool has_restarted(const struct map *before, const struct map *now)
{
	double total = 0, fallen = 0;

	map_for_each(old, before) {
		const struct map_entry *entry = map_find(now, old->key);

		total += (double)old->value;
		fallen += (double)(old->value - MIN(old->value, entry ? entry->value : 0));
	}
	return fallen > total * RESTART_SHARE;
}

/* Uses `before` up, since several entries may be one stack. */
static void subtract_from_row(struct bucket_row *row, const uint64_t *hashes, struct map *before)
{
	uint64_t labels = labels_hash(&row->labels);
	size_t kept = 0;

	vec_for_each(entry, &row->entries) {
		struct map_entry *old = map_find(before, labels + hashes[entry->node]);
		uint64_t taken = old ? MIN(old->value, entry->weight) : 0;
		double left = 1 - (double)taken / (double)entry->weight;

		if (old)
			old->value -= taken;
		entry->weight -= taken;
		entry->samples = (uint64_t)fmax(rint((double)entry->samples * left), 1);
		if (entry->weight)
			row->entries.items[kept++] = *entry;
	}
	row->entries.count = kept;
}

struct silence {
	struct counters *counters;
	int64_t since;
};

static bool forget_if_silent(struct map_entry *entry, void *context)
{
	const struct silence *silence = context;
	struct totals *totals = entry->pointer;

	if (totals->seen >= silence->since)
		return false;
	silence->counters->bytes -= sizeof(*totals) + map_bytes(&totals->weights);
	map_free(&totals->weights);
	free(totals);
	return true;
}

static void forget_silent(struct counters *counters, int64_t since)
{
	map_remove_if(&counters->by_source, forget_if_silent, &(struct silence){ counters, since });
}

bool counters_subtract(struct counters *counters, uint64_t source, struct bucket *bucket,
		       int64_t now)
{
	struct totals *totals = map_pointer(&counters->by_source, source);
	int64_t taken = bucket->start + bucket->length;
	AUTO_FREE uint64_t *hashes = NULL;
	AUTO(map) struct map before = {};
	bool known = totals;

	/* One that was overtaken on its way says nothing new, and would look like a restart. */
	if (known ? taken < totals->taken && totals->taken - taken < MINUTE :
		    counters->bytes > MAX_BYTES)
		return false;
	if (!known) {
		totals = xcalloc(1, sizeof(*totals));
		map_insert(&counters->by_source, source, NULL)->pointer = totals;
		counters->bytes += sizeof(*totals);
	}
	before = totals->weights;
	totals->weights = (struct map){};
	hashes = hash_stacks(bucket->stacks);
	add_up(bucket, hashes, &totals->weights);
	counters->bytes += map_bytes(&totals->weights) - map_bytes(&before);
	if (known && !has_restarted(&before, &totals->weights))
		vec_for_each(row, &bucket->rows)
			subtract_from_row(row, hashes, &before);
	if (known && totals->taken < taken && taken - totals->taken <= MEMORY) {
		bucket->start = totals->taken;
		bucket->length = taken - totals->taken;
	}
	totals->taken = taken;
	totals->seen = now;
	return known;
}

void counters_expire(struct counters *counters, int64_t now)
{
	forget_silent(counters, now - (counters->bytes > MAX_BYTES ? CROWDED_MEMORY : MEMORY));
}

void counters_free(struct counters *counters)
{
	forget_silent(counters, INT64_MAX);
	map_free(&counters->by_source);
}
