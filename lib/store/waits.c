#include "store/waits.h"

/* Past this many, new waits are stored as plain entries. */
#define MAX_STANDING_WAITS 100000

/* How many threads the entry would be if each waited throughout; 0 if it is not close to that.
 * A standing wait has no fine times, so where those are kept, none of its threads may have woken.
 */
static uint32_t whole_threads(const struct bucket_entry *entry, const struct bucket *bucket)
{
	uint64_t slack = bucket->timed ? MILLISECOND * (int64_t)MIN(entry->samples, 100) :
					 bucket->length / 100;
	uint64_t threads;

	if (bucket->length <= 0 || entry->weight > INT64_MAX)
		return 0;
	threads = (entry->weight + slack) / bucket->length;
	if (threads > UINT32_MAX || (entry->weight + slack) % bucket->length > 2 * slack ||
	    (bucket->timed && threads != entry->samples))
		return 0;
	return (uint32_t)threads;
}

static bool find_wait(struct wait_table *table, struct standing_wait wait, uint32_t *index)
{
	uint64_t key = hash_bytes(&wait, offsetof(struct standing_wait, period), wait.period);
	struct map_entry *entry = map_find(&table->index, key);

	if (!entry) {
		if (table->list.count >= MAX_STANDING_WAITS)
			return false;
		entry = map_insert(&table->index, key, NULL);
		entry->value = table->list.count;
		vec_push(&table->list, wait);
	}
	*index = (uint32_t)entry->value;
	return true;
}

void waits_extract(struct wait_table *table, const struct row *row, const struct bucket *bucket,
		   entry_vec *entries, sighting_vec *seen)
{
	size_t kept = 0;

	vec_for_each(entry, entries) {
		struct standing_wait wait = { row->set, entry->node, whole_threads(entry, bucket),
					      row->period };
		uint32_t index;

		if (wait.threads && !entry->events && find_wait(table, wait, &index))
			vec_push(seen, { index, entry->samples, entry->weight });
		else
			entries->items[kept++] = *entry;
	}
	entries->count = kept;
}

/* Sightings are stored as differences from a guess: that each thread of this wait weighs what each
 * thread of the previous one did. An overflow is harmless, since it is the same when decoding. */
static struct wait_sighting expect(const struct wait_table *table,
				   const struct wait_sighting *before, uint32_t wait)
{
	struct wait_sighting next = { .wait = wait };

	if (before) {
		uint32_t then = table->list.items[before->wait].threads;
		uint32_t now = table->list.items[wait].threads;

		next.samples = before->samples / then * now;
		next.nanoseconds = before->nanoseconds / then * now;
	}
	return next;
}

static int compare_sightings(const void *a, const void *b)
{
	return COMPARE(((const struct wait_sighting *)a)->wait,
		       ((const struct wait_sighting *)b)->wait);
}

void waits_encode_sightings(const struct wait_table *table, sighting_vec *seen, struct buf *out)
{
	uint64_t run = 0;

	vec_sort(seen, compare_sightings);
	vec_for_each(sighting, seen) {
		const struct wait_sighting *before = sighting == seen->items ? NULL : sighting - 1;
		struct wait_sighting expected = expect(table, before, sighting->wait);
		uint32_t skipped = sighting->wait - (before ? before->wait + 1 : 0);

		if (before && skipped == 0 && sighting->samples == expected.samples &&
		    sighting->nanoseconds == expected.nanoseconds) {
			run++;
			continue;
		}
		if (before)
			buf_add_varint(out, run);
		buf_add_varint(out, skipped);
		buf_add_zigzag(out, (int64_t)(sighting->samples - expected.samples));
		buf_add_zigzag(out, (int64_t)(sighting->nanoseconds - expected.nanoseconds));
		run = 0;
	}
	if (seen->count)
		buf_add_varint(out, run);
}

static struct row sighting_row(const struct wait_table *table, const struct wait_sighting *sighting,
			       int64_t length)
{
	const struct standing_wait *wait = &table->list.items[sighting->wait];

	return (struct row){ .set = wait->set,
			     .kind = KIND_OFFCPU,
			     .count = 1,
			     .period = wait->period,
			     .samples = sighting->samples,
			     .weight = sighting->nanoseconds,
			     .active = length,
			     .node = wait->node };
}

bool waits_decode_sightings(struct cursor in, const struct wait_table *table, int64_t length,
			    struct rows *rows)
{
	struct wait_sighting last = {};
	uint64_t next = 0;

	while (cursor_left(&in)) {
		uint64_t wait = add_capped(next, cursor_varint(&in));
		uint64_t more_samples = cursor_zigzag(&in);
		uint64_t more_time = cursor_zigzag(&in);
		uint64_t end = add_capped(wait, cursor_varint(&in));

		if (end >= table->list.count)
			return false;
		for (; wait <= end; next = ++wait) {
			last = expect(table, next ? &last : NULL, (uint32_t)wait);
			last.samples += more_samples;
			last.nanoseconds += more_time;
			more_samples = more_time = 0;
			vec_push(&rows->list, sighting_row(table, &last, length));
		}
	}
	return !in.failed;
}

void wait_table_encode(const struct wait_table *table, size_t from, struct buf *out)
{
	for (size_t i = from; i < table->list.count; i++) {
		const struct standing_wait *wait = &table->list.items[i];

		buf_add_varint(out, wait->set);
		buf_add_varint(out, wait->node);
		buf_add_varint(out, wait->threads);
		buf_add_varint(out, wait->period);
	}
}

bool wait_table_decode(struct cursor in, struct wait_table *table)
{
	while (cursor_left(&in)) {
		struct standing_wait wait = { .set = (int64_t)cursor_varint(&in) };

		wait.node = (uint32_t)cursor_varint(&in);
		wait.threads = (uint32_t)cursor_varint(&in);
		wait.period = cursor_varint(&in);
		if (wait.threads == 0)
			return false;
		vec_push(&table->list, wait);
	}
	return !in.failed;
}

void wait_table_free(struct wait_table *table)
{
	vec_free(&table->list);
	map_free(&table->index);
}
