#include "store/rows.h"

/* The low bits of an entry's first number say what follows it. */
enum { ENTRY_ONE_SAMPLE, ENTRY_SAMPLES, ENTRY_SAMPLES_AND_WEIGHT, ENTRY_FORMS = 4 };

/* A row's flags. */
enum {
	ROW_OFFCPU = 1,
	ROW_PERIOD = 2,
	ROW_WEIGHT = 4,
	ROW_TAU = 8,
	ROW_INACTIVE = 16,
	ROW_OTHER_KIND = 32, /* neither cpu nor offcpu */
	ROW_EVENTS = 64,
	ROW_NEW_KIND = 128,
	ROW_SNAPSHOTS = 256,
};

static int compare_entries(const void *a, const void *b)
{
	return COMPARE(((const struct bucket_entry *)a)->node,
		       ((const struct bucket_entry *)b)->node);
}

static bool is_sorted(const entry_vec *entries)
{
	for (size_t i = 1; i < entries->count; i++)
		if (entries->items[i].node < entries->items[i - 1].node)
			return false;
	return true;
}

void entries_normalize(entry_vec *entries)
{
	size_t kept = 0;

	if (!is_sorted(entries))
		vec_sort(entries, compare_entries);
	vec_for_each(entry, entries) {
		struct bucket_entry *last = kept ? &entries->items[kept - 1] : NULL;

		if (last && last->node == entry->node)
			entry_add(last, entry);
		else if (!entry_is_empty(entry))
			entries->items[kept++] = *entry;
	}
	entries->count = kept;
}

static void encode_entry(const struct bucket_entry *entry, uint64_t gap, uint64_t period,
			 struct buf *out)
{
	int form = entry->samples == 1 ? ENTRY_ONE_SAMPLE : ENTRY_SAMPLES;

	if (entry->weight != entry->samples * period)
		form = ENTRY_SAMPLES_AND_WEIGHT;
	buf_add_varint(out, gap * ENTRY_FORMS + form);
	if (form != ENTRY_ONE_SAMPLE)
		buf_add_varint(out, entry->samples);
	if (form == ENTRY_SAMPLES_AND_WEIGHT)
		buf_add_varint(out, entry->weight);
}

void rows_add(struct rows *rows, struct row row, const entry_vec *entries)
{
	uint32_t node = 0;

	if (entries->count == 0 && !row.kind->level)
		return;
	row.offset = (uint32_t)rows->stacks.size;
	row.count = (uint32_t)entries->count;
	row.samples = row.weight = row.events = 0;
	vec_for_each(entry, entries)
		row.events = add_capped(row.events, entry->events);
	vec_for_each(entry, entries) {
		encode_entry(entry, entry->node - node, row.period, &rows->stacks);
		if (row.events)
			buf_add_varint(&rows->stacks, entry->events);
		node = entry->node;
		row.samples = add_capped(row.samples, entry->samples);
		row.weight = add_capped(row.weight, entry->weight);
	}
	row.size = (uint32_t)(rows->stacks.size - row.offset);
	vec_push(&rows->list, row);
}

bool rows_entries(const struct rows *rows, const struct row *row, size_t node_count,
		  entry_vec *entries)
{
	struct cursor in = cursor_over(rows->stacks.data, rows->stacks.size);
	uint64_t node = row->node;

	if (row->size == 0 && row->count && node < node_count)
		vec_push(entries, { row->node, row->samples, .weight = row->weight });
	cursor_seek(&in, row->offset);
	in = cursor_slice(&in, row->size);
	while (cursor_left(&in)) {
		uint64_t word = cursor_varint(&in);
		uint64_t form = word % ENTRY_FORMS;
		uint64_t samples = form == ENTRY_ONE_SAMPLE ? 1 : cursor_varint(&in);
		uint64_t weight = form == ENTRY_SAMPLES_AND_WEIGHT ? cursor_varint(&in) :
								     samples * row->period;

		node += word / ENTRY_FORMS;
		if (node >= node_count)
			return false;
		vec_push(entries,
			 { (uint32_t)node, samples, weight, row->events ? cursor_varint(&in) : 0 });
	}
	return !in.failed && node < node_count;
}

static int kind_flags(const struct row *row, const struct row *before)
{
	if (row->kind == KIND_CPU || row->kind == KIND_OFFCPU)
		return row->kind == KIND_OFFCPU ? ROW_OFFCPU : 0;
	return ROW_OTHER_KIND | (row->kind != before->kind ? ROW_NEW_KIND : 0);
}

static void encode_row(const struct row *row, const struct row *before, int64_t covered,
		       struct buf *out)
{
	int flags = kind_flags(row, before) | (row->period != before->period ? ROW_PERIOD : 0) |
		    (row->weight != row->samples * row->period ? ROW_WEIGHT : 0) |
		    (row->tau ? ROW_TAU : 0) | (row->active < covered ? ROW_INACTIVE : 0) |
		    (row->events ? ROW_EVENTS : 0) | (row->snapshots > 1 ? ROW_SNAPSHOTS : 0);

	buf_add_varint(out, flags);
	buf_add_zigzag(out, row->set - before->set);
	buf_add_varint(out, row->samples);
	buf_add_varint(out, row->count);
	buf_add_varint(out, row->size);
	if (flags & ROW_PERIOD)
		buf_add_varint(out, row->period);
	if (flags & ROW_WEIGHT)
		buf_add_varint(out, row->weight);
	if (flags & ROW_TAU)
		buf_add_varint(out, row->tau);
	if (flags & ROW_INACTIVE)
		buf_add_varint(out, row->active);
	if (flags & ROW_EVENTS)
		buf_add_varint(out, row->events);
	if (flags & ROW_NEW_KIND) {
		buf_add_string(out, row->kind->name);
		buf_add_string(out, row->kind->unit);
	}
	if (flags & ROW_SNAPSHOTS)
		buf_add_varint(out, row->snapshots);
}

void rows_encode_totals(const struct rows *rows, int64_t covered, struct buf *out)
{
	static const struct row none;

	vec_for_each(row, &rows->list)
		encode_row(row, row == rows->list.items ? &none : row - 1, covered, out);
}

/* `kind` starts as the previous row's. */
static bool decode_kind(struct cursor *in, uint64_t flags, const struct kind **kind)
{
	const char *name;
	struct error ignored;

	if (!(flags & ROW_OTHER_KIND))
		*kind = flags & ROW_OFFCPU ? KIND_OFFCPU : KIND_CPU;
	if (!(flags & ROW_NEW_KIND))
		return *kind;
	name = cursor_string(in);
	return kind_get(name, cursor_string(in), kind, &ignored) == 0;
}

bool rows_decode_totals(struct cursor in, int64_t covered, struct rows *rows)
{
	struct row row = {};

	while (cursor_left(&in)) {
		uint64_t flags = cursor_varint(&in);

		row.set = (int64_t)((uint64_t)row.set + (uint64_t)cursor_zigzag(&in));
		row.samples = cursor_varint(&in);
		row.count = (uint32_t)cursor_varint(&in);
		row.offset += row.size;
		row.size = (uint32_t)cursor_varint(&in);
		if (flags & ROW_PERIOD)
			row.period = cursor_varint(&in);
		row.weight = flags & ROW_WEIGHT ? cursor_varint(&in) : row.samples * row.period;
		row.tau = flags & ROW_TAU ? cursor_varint(&in) : 0;
		row.active =
			flags & ROW_INACTIVE ? (int64_t)(cursor_varint(&in) & INT64_MAX) : covered;
		row.events = flags & ROW_EVENTS ? cursor_varint(&in) : 0;
		if (!decode_kind(&in, flags, &row.kind))
			return false;
		row.snapshots = flags & ROW_SNAPSHOTS ? cursor_varint(&in) : 1;
		vec_push(&rows->list, row);
	}
	return !in.failed;
}

void rows_free(struct rows *rows)
{
	vec_free(&rows->list);
	buf_free(&rows->stacks);
}
