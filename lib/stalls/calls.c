#include "stalls/calls.h"

/* What is usual is known from this many calls in earlier buckets. Several threads may be caught in
 * one stall, so it takes more within the first. */
#define FEW_CALLS  3
#define MANY_CALLS 8

#define FREQUENT_GAP	SECOND
#define FORGOTTEN_AFTER (10 * MINUTE)
#define MAX_SITES	8192

struct call_site {
	/* Each bucket adds one value, so calls that have turned slow are stalls for minutes. */
	struct usual_length lengths, gaps;
	double calls;
	int64_t last_seen; /* the end of the last bucket that had any */

	/* Of the bucket in hand. */
	double count, log_sum;
};

/* A node means nothing in the next bucket, but its names do. `known` is by node. */
static uint64_t hash_stack(const struct profile *stacks, uint32_t leaf, struct map *known)
{
	bool added;
	struct map_entry *entry = map_insert(known, leaf, &added);

	for (uint32_t node = leaf; added && node != PROFILE_ROOT;
	     node = stacks->nodes.items[node].parent) {
		const struct frame *frame = profile_node_frame(stacks, node);

		if (frame->kind != FRAME_KERNEL)
			entry->value = hash_string(frame->name, entry->value);
	}
	return entry->value;
}

/* NULL if there is no room for it. */
static struct call_site *find_site(struct usual_calls *calls, uint64_t key, int64_t now)
{
	struct call_site *site = map_pointer(&calls->sites, key);

	if (site || calls->sites.count >= MAX_SITES)
		return site;
	site = xcalloc(1, sizeof(*site));
	site->last_seen = now;
	return map_insert(&calls->sites, key, NULL)->pointer = site;
}

/* A wait that is shorter than the threshold stands for several. One that a bucket's end has cut
 * says nothing of its length. */
static void count_call(struct call_site *site, struct window span, const struct beat *beat)
{
	double length = (double)MAX(beat->time.to - beat->time.from, 1);
	double count = MAX(beat->weight / length, 1.0);

	if (beat->time.from <= span.from || beat->time.to >= span.to)
		return;
	site->count += count;
	site->log_sum += count * usual_log(length);
}

static void add_bucket(struct call_site *site, struct window span)
{
	if (!site->count)
		return;
	usual_add(&site->lengths, exp(site->log_sum / site->count), 1);
	usual_add(&site->gaps, (double)(span.to - site->last_seen) / site->count, 1);
	site->calls += site->count;
	site->last_seen = span.to;
	site->count = site->log_sum = 0;
}

static void tell_beat(struct call_site *site, struct window span, struct beat *beat)
{
	if (site->calls < FEW_CALLS && site->count >= MANY_CALLS)
		add_bucket(site, span);
	if (site->calls < FEW_CALLS)
		return;
	beat->usual = exp(site->lengths.log_mean);
	beat->is_frequent = exp(site->gaps.log_mean) < FREQUENT_GAP;
}

static bool end_bucket(struct map_entry *entry, void *context)
{
	const struct window *span = context;
	struct call_site *site = entry->pointer;

	add_bucket(site, *span);
	if (site->last_seen > span->to - FORGOTTEN_AFTER && site->last_seen <= span->to)
		return false;
	free(site);
	return true;
}

void usual_calls_note(struct usual_calls *calls, const struct profile *stacks, struct window span,
		      struct beat *beats, size_t count)
{
	AUTO_FREE struct call_site **sites = xcalloc(count + 1, sizeof(struct call_site *));
	AUTO(map) struct map hashes = {};

	for (size_t i = 0; i < count; i++) {
		if (!wait_is_call(beats[i].wait))
			continue;

		uint64_t key = hash_string(labels_get(beats[i].labels, "service"),
					   hash_stack(stacks, beats[i].node, &hashes));

		sites[i] = find_site(calls, key, span.from);
		if (sites[i])
			count_call(sites[i], span, &beats[i]);
	}
	for (size_t i = 0; i < count; i++) {
		if (sites[i])
			tell_beat(sites[i], span, &beats[i]);
	}
	map_remove_if(&calls->sites, end_bucket, &span);
}

void usual_calls_free(struct usual_calls *calls)
{
	map_for_each(entry, &calls->sites)
		free(entry->pointer);
	map_free(&calls->sites);
}
