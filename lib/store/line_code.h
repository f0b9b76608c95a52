/* What the writer and the reader of a record's lines must agree on. */
#pragma once

#include "store/bits.h"
#include "store/sites.h"
#include "store/variants.h"

#define ROW_SIZE_ORDER 1

/* A site's early lines are its common ones, so they get the short codes. */
static inline unsigned int choice_order(uint32_t choices)
{
	return MAX(bits_for(choices), 3U) - 3;
}

/* For the samples of one variant, less one. */
static inline unsigned int samples_order(uint64_t samples_left, uint64_t variants_left)
{
	return MAX(bits_for(samples_left / variants_left), 2U) - 2;
}

/* The bits that a number from 0 to `most` takes. */
static inline unsigned int width_up_to(uint64_t most)
{
	return most ? 64 - __builtin_clzll(most) : 0;
}

/* The part with the next `samples` of an entry whose weight and events follow its samples, after
 * `given` has been shared out. */
static inline struct bucket_entry even_part(const struct bucket_entry *entry,
					    const struct bucket_entry *given, uint64_t samples)
{
	uint64_t upto = given->samples + samples;

	return (struct bucket_entry){
		entry->node, samples,
		scale_exactly(entry->weight, upto, entry->samples) - given->weight,
		scale_exactly(entry->events, upto, entry->samples) - given->events
	};
}

/* Replaces `depths` with those at which the path's site had a choice of lines. */
static inline void find_open_depths(const struct site_path *path, uint32_t known, id_vec *depths)
{
	depths->count = 0;
	for (uint32_t depth = 0; depth < path->nodes.count; depth++) {
		uint32_t found = path->found.items[depth];
		const struct site *site = found ? &path->sites->list.items[found - 1] : NULL;

		if (site && site->count > 1 && site->others->number < known)
			vec_push(depths, depth);
	}
}
