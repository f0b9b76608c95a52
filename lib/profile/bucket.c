#include "profile/bucket.h"

#include <stdio.h>

#include "base/text.h"

struct bucket *bucket_new(int64_t start, int64_t length)
{
	struct bucket *bucket = xcalloc(1, sizeof(*bucket));

	bucket->start = start;
	bucket->length = length;
	bucket->stacks = profile_new(UNIT_NANOSECONDS);
	return bucket;
}

void bucket_free(struct bucket *bucket)
{
	if (!bucket)
		return;
	vec_for_each(row, &bucket->rows) {
		labels_free(&row->labels);
		vec_free(&row->entries);
		vec_free(&row->times);
	}
	vec_free(&bucket->rows);
	vec_free(&bucket->losses);
	vec_free(&bucket->stretches);
	episodes_free(&bucket->episodes);
	map_free(&bucket->row_index);
	profile_free(bucket->stacks);
	free(bucket);
}

size_t bucket_row(struct bucket *bucket, const struct kind *kind, const struct labels *labels,
		  int64_t period)
{
	bool added;
	struct map_entry *entry =
		map_insert(&bucket->row_index, labels_hash(labels) + (uintptr_t)kind, &added);

	if (added) {
		struct bucket_row *row =
			vec_push(&bucket->rows, { .kind = kind, .period = period });

		labels_merge(&row->labels, labels);
		entry->value = bucket->rows.count - 1;
	}
	return entry->value;
}

void bucket_add(struct bucket *bucket, size_t row, struct bucket_entry entry)
{
	vec_push(&bucket->rows.items[row].entries, entry);
}

void losses_add(loss_vec *losses, const struct loss *loss)
{
	vec_for_each(known, losses) {
		if (text_equal(known->cause, loss->cause)) {
			known->count += loss->count;
			return;
		}
	}
	vec_push(losses, *loss);
}

void bucket_add_loss(struct bucket *bucket, const char *cause, uint64_t count)
{
	struct loss loss = { .count = count };

	snprintf(loss.cause, sizeof(loss.cause), "%s", cause);
	if (count)
		losses_add(&bucket->losses, &loss);
}
