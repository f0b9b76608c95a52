#include "store/times.h"

#include <sys/param.h>

/* The low bits of a row's first number; the rest is its size. */
enum { TIMES_MANY_THREADS = 1, TIMES_WAITS = 2, TIMES_FLAGS = 4 };

#define LARGEST_ORDER 16

/* In units from the bucket's start. The length is 0 for a tick, and for a short wait that was
 * sampled, whose weight stands for others too. */
struct place {
	uint32_t start, length;
};

static uint32_t count_units(int64_t length)
{
	return (uint32_t)CLAMP(howmany(length, TIME_UNIT), 1, INT32_MAX);
}

static uint32_t nearest_unit(uint64_t time)
{
	return (uint32_t)MIN(time / TIME_UNIT + (time % TIME_UNIT >= TIME_UNIT / 2), INT32_MAX);
}

/* The order of a code for `count` values that add up to `sum`. */
static unsigned int order_for(uint64_t sum, uint64_t count)
{
	return sum < 2 * count ?
		       0 :
		       MIN(__builtin_clzll(count) - __builtin_clzll(sum) - 1, LARGEST_ORDER);
}

static struct place find_place(struct window bucket, const struct sample_time *time)
{
	int64_t length = bucket.to - bucket.from;
	uint32_t last = count_units(length) - 1;
	int64_t from = CLAMP(time->start - bucket.from, 0, length);
	int64_t to = CLAMP(time->start + time->length - bucket.from, from, length);

	if (time->weight == (uint64_t)time->length && nearest_unit(to) > nearest_unit(from))
		return (struct place){ MIN(nearest_unit(from), last),
				       nearest_unit(to) - nearest_unit(from) };
	return (struct place){ (uint32_t)MIN((from + to) / 2 / TIME_UNIT, last), 0 };
}

static int compare_ids(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static int compare_times(const void *left, const void *right)
{
	const struct sample_time *a = left, *b = right;

	return COMPARE(a->node, b->node) ?: COMPARE(a->start, b->start);
}

/* Turns each start and length into units, sorts them, and keeps those of the entries. */
static bool match_entries(struct window bucket, const entry_vec *entries, time_vec *times)
{
	size_t kept = 0, next = 0;

	vec_for_each(time, times) {
		struct place place = find_place(bucket, time);

		time->start = place.start;
		time->length = place.length;
	}
	vec_sort(times, compare_times);
	vec_for_each(entry, entries) {
		size_t first = kept;

		for (; next < times->count && times->items[next].node <= entry->node; next++)
			if (times->items[next].node == entry->node)
				times->items[kept++] = times->items[next];
		if (kept - first != entry->samples)
			return false;
	}
	times->count = kept;
	return kept > 0;
}

/* Returns the row's flags. */
static int list_threads(const time_vec *times, id_vec *threads)
{
	size_t kept = 1;
	int flags = 0;

	threads->count = 0;
	vec_for_each(time, times) {
		if (!threads->count || vec_last(threads) != time->tid)
			vec_push(threads, time->tid);
		flags |= time->length ? TIMES_WAITS : 0;
	}
	vec_sort(threads, compare_ids);
	for (size_t i = 1; i < threads->count; i++)
		if (threads->items[i] != threads->items[kept - 1])
			threads->items[kept++] = threads->items[i];
	threads->count = kept;
	return flags | (kept > 1 ? TIMES_MANY_THREADS : 0);
}

static void write_entry(const struct times_writer *writer, const struct bucket_entry *entry,
			const struct sample_time *times, bool has_waits, struct bit_writer *bits)
{
	uint32_t units = count_units(writer->bucket.to - writer->bucket.from);
	unsigned int gap_order = order_for(units, entry->samples);
	unsigned int length_order = order_for(entry->weight / TIME_UNIT, entry->samples);
	const id_vec *threads = &writer->threads;

	for (const struct sample_time *time = times; time < times + entry->samples; time++) {
		const uint32_t *thread = bsearch(&time->tid, threads->items, threads->count,
						 sizeof(time->tid), compare_ids);

		if (entry->samples == 1) {
			bits_put(bits, time->start, bits_for(units));
			bits_put(bits, time->length > 0, has_waits);
		} else {
			bits_put_golomb(bits, time->start - (time > times ? time[-1].start : 0),
					gap_order);
			if (has_waits)
				bits_put_golomb(bits, time->length, length_order);
		}
		bits_put(bits, thread - threads->items, bits_for(threads->count));
	}
}

void times_write_row(struct times_writer *writer, const entry_vec *entries, time_vec *times)
{
	struct bit_writer bits = { .out = &writer->row };
	const id_vec *threads = &writer->threads;
	size_t written = 0;
	int flags;

	if (!match_entries(writer->bucket, entries, times)) {
		buf_add_varint(&writer->blob, 0);
		return;
	}
	flags = list_threads(times, &writer->threads);
	writer->row.size = 0;
	if (flags & TIMES_MANY_THREADS)
		bits_put_golomb(&bits, threads->count - 2, 0);
	for (size_t i = 1; i < threads->count; i++)
		bits_put_golomb(&bits, threads->items[i] - threads->items[i - 1] - 1, 0);
	vec_for_each(entry, entries) {
		if (entry->samples)
			write_entry(writer, entry, times->items + written, flags & TIMES_WAITS,
				    &bits);
		written += entry->samples;
	}
	bits_flush(&bits);
	buf_add_varint(&writer->blob, (writer->row.size + 1) * TIMES_FLAGS + flags);
	buf_add_zigzag(&writer->blob, (int64_t)threads->items[0] - writer->last_tid);
	buf_add(&writer->blob, writer->row.data, writer->row.size);
	writer->last_tid = threads->items[0];
}

void times_writer_free(struct times_writer *writer)
{
	buf_free(&writer->blob);
	buf_free(&writer->row);
	vec_free(&writer->threads);
}

bool times_next_row(struct times_reader *reader)
{
	uint64_t head = cursor_left(&reader->blob) ? cursor_varint(&reader->blob) : 0;
	struct cursor bytes;
	uint64_t more = 0;

	if (head < TIMES_FLAGS)
		return false;
	reader->last_tid += (uint32_t)cursor_zigzag(&reader->blob);
	bytes = cursor_slice(&reader->blob, head / TIMES_FLAGS - 1);
	reader->row = (struct bit_reader){ bytes.at, .end = bytes.at + cursor_left(&bytes) };
	reader->units = count_units(reader->length);
	reader->has_waits = head & TIMES_WAITS;
	reader->threads.count = 0;
	vec_push(&reader->threads, reader->last_tid);
	if (head & TIMES_MANY_THREADS)
		more = (uint64_t)bits_get_golomb(&reader->row, 0) + 1;
	for (; more && reader->row.count >= 0; more--)
		vec_push(&reader->threads,
			 vec_last(&reader->threads) + bits_get_golomb(&reader->row, 0) + 1);
	return true;
}

static void read_sample(struct times_reader *reader, uint64_t start, uint64_t length)
{
	uint32_t thread = bits_get(&reader->row, bits_for(reader->threads.count));
	int64_t from = (int64_t)start * TIME_UNIT;

	if (thread >= reader->threads.count || from >= reader->length || reader->row.count < 0) {
		cursor_fail(&reader->blob);
		return;
	}
	vec_push(&reader->samples, { from, MIN(from + (int64_t)length * TIME_UNIT, reader->length),
				     .tid = reader->threads.items[thread] });
}

/* A wait weighs its length, and the samples with no length share what is left. */
static void share_weight(struct times_reader *reader, double weight)
{
	double waited = 0, scale = 1, each = 0;
	size_t points = 0;

	vec_for_each(sample, &reader->samples) {
		waited += (double)(sample->to - sample->from);
		points += sample->to == sample->from;
	}
	if (points && waited <= weight)
		each = (weight - waited) / (double)points;
	else if (waited > 0)
		scale = weight / waited;
	vec_for_each(sample, &reader->samples)
		sample->weight = sample->to == sample->from ?
					 each :
					 (double)(sample->to - sample->from) * scale;
}

void times_next_entry(struct times_reader *reader, const struct bucket_entry *entry)
{
	uint32_t units = reader->units;
	struct bit_reader *bits = &reader->row;
	unsigned int gap_order, length_order;
	uint64_t start = 0;

	reader->samples.count = 0;
	if (!entry->samples)
		return;
	if (entry->samples == 1) {
		start = bits_get(bits, bits_for(units));
		read_sample(reader, start,
			    bits_get(bits, reader->has_waits) ? nearest_unit(entry->weight) : 0);
		vec_for_each(sample, &reader->samples)
			sample->weight = (double)entry->weight;
		return;
	}
	gap_order = order_for(units, MIN(entry->samples, UINT32_MAX));
	length_order = order_for(entry->weight / TIME_UNIT, MIN(entry->samples, UINT32_MAX));
	for (uint64_t left = entry->samples; left && !reader->blob.failed; left--) {
		start += bits_get_golomb(bits, gap_order);
		read_sample(reader, start,
			    reader->has_waits ? bits_get_golomb(bits, length_order) : 0);
	}
	share_weight(reader, (double)entry->weight);
}

void times_reader_free(struct times_reader *reader)
{
	vec_free(&reader->samples);
	vec_free(&reader->threads);
}
