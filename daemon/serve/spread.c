#include "serve/spread.h"

#include <sys/param.h>

/* After a longer pause than this many buckets, each part is longer too. */
#define MAX_PARTS 360

int64_t spread_part_end(const struct bucket *whole, int64_t from, int64_t usual)
{
	int64_t step = usual * howmany(whole->length, MAX_PARTS * usual);

	return MIN(time_floor(from, step) + step, whole->start + whole->length);
}

/* The part of `amount` that falls within `span`, in whole numbers. Entries differ in their `phase`,
 * so that those with a single sample do not all fall into the last part. */
static uint64_t share(const struct bucket *whole, struct window span, uint64_t amount,
		      uint64_t phase)
{
	unsigned __int128 length = (uint64_t)whole->length;
	unsigned __int128 before = (uint64_t)(span.from - whole->start);
	unsigned __int128 upto = (uint64_t)(span.to - whole->start);

	phase %= length;
	return (uint64_t)((amount * upto + phase) / length - (amount * before + phase) / length);
}

static struct bucket_entry share_of_entry(const struct bucket *whole, struct window span,
					  const struct bucket_row *row,
					  const struct bucket_entry *entry, uint64_t phase)
{
	struct bucket_entry part = { .samples = share(whole, span, entry->samples, phase),
				     .events = share(whole, span, entry->events, phase) };

	if (kind_has_snapshots(row->kind))
		part.weight = entry->weight;
	else if (entry->weight == entry->samples * row->period)
		part.weight = part.samples * row->period;
	else
		part.weight = share(whole, span, entry->weight, 0);
	return part;
}

struct bucket *spread_part(const struct bucket *whole, struct window span)
{
	struct bucket *part = bucket_new(span.from, span.to - span.from);
	AUTO(profile_copier) struct profile_copier copier = { .into = part->stacks,
							      .from = whole->stacks };
	uint64_t phase = 0;

	part->collected = whole->collected;
	vec_for_each(row, &whole->rows) {
		size_t index = bucket_row(part, row->kind, &row->labels, row->period);

		vec_for_each(entry, &row->entries) {
			struct bucket_entry piece = share_of_entry(whole, span, row, entry, phase);

			phase = hash_bytes(&phase, sizeof(phase), 0);
			if (!piece.samples && !piece.weight && !piece.events)
				continue;
			piece.node = profile_copy_stack(&copier, entry->node);
			bucket_add(part, index, piece);
		}
	}
	if (span.to == whole->start + whole->length)
		vec_for_each(loss, &whole->losses)
			losses_add(&part->losses, loss);
	bucket_add_loss(part, LOSS_PAUSED, (uint64_t)(part->length + SECOND / 2) / SECOND);
	return part;
}
