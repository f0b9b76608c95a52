#include "fleet/batch.h"

#include "fleet/wire.h"

#define MAX_BYTES   MIB(4)
#define MAX_RECORDS 2000
/* ClickHouse refuses an insert into over 100 partitions. */
#define MAX_PARTITIONS 32
/* Forgetting costs only a resend. This many fit a table of 8 MiB. */
#define MAX_KNOWN 250000

struct encoder {
	struct batch *batch;
	const struct store_change *change;
	const struct profile *stacks;
	uint64_t record;
	uint16_t expires, retained;
	VEC(uint64_t) frame_ids, stack_ids; /* by content, so the same on every host */
	id_vec path;
	uint64_t sample_count;
};

static void name_stacks(struct encoder *encoder)
{
	const struct profile *stacks = encoder->stacks;

	vec_for_each(frame, &stacks->frames)
		vec_push(&encoder->frame_ids, hash_string(frame->name, frame->kind));
	vec_push(&encoder->stack_ids, 0);
	for (size_t i = 1; i < stacks->nodes.count; i++) {
		const struct node *node = &stacks->nodes.items[i];

		vec_push(&encoder->stack_ids,
			 hash_bytes(&encoder->frame_ids.items[node->frame], sizeof(uint64_t),
				    encoder->stack_ids.items[node->parent]));
	}
}

/* Each partition has its own copy of the stacks and frames that it needs. */
static bool is_new(struct encoder *encoder, uint64_t id)
{
	bool added;

	map_insert(&encoder->batch->known, id + encoder->expires, &added);
	return added;
}

static void add_frame(struct encoder *encoder, uint32_t index)
{
	const struct frame *frame = &encoder->stacks->frames.items[index];
	struct buf *out = &encoder->batch->rows[TABLE_FRAMES];

	if (!is_new(encoder, encoder->frame_ids.items[index]))
		return;
	wire_u64(out, encoder->frame_ids.items[index]);
	wire_text(out, frame->name);
	wire_u8(out, frame->kind);
	wire_text(out, frame->module);
	wire_text(out, frame->file);
	wire_u32(out, frame->line);
	wire_u16(out, encoder->expires);
}

static void add_stack(struct encoder *encoder, uint32_t node)
{
	struct buf *out = &encoder->batch->rows[TABLE_STACKS];

	if (!is_new(encoder, encoder->stack_ids.items[node]))
		return;
	profile_stack(encoder->stacks, node, &encoder->path);
	wire_u64(out, encoder->stack_ids.items[node]);
	buf_add_varint(out, encoder->path.count);
	vec_for_each(frame, &encoder->path) {
		wire_u64(out, encoder->frame_ids.items[*frame]);
		add_frame(encoder, *frame);
	}
	wire_u16(out, encoder->expires);
}

static void add_labels(const struct labels *labels, struct buf *out)
{
	buf_add_varint(out, labels->pairs.count);
	vec_for_each(pair, &labels->pairs)
		wire_text(out, pair->name);
	buf_add_varint(out, labels->pairs.count);
	vec_for_each(pair, &labels->pairs)
		wire_text(out, pair->value);
}

static void add_entries(struct encoder *encoder, const struct bucket_row *row, struct buf *out)
{
	uint64_t nanoseconds = 0, samples = 0;

	vec_for_each(entry, &row->entries) {
		add_stack(encoder, entry->node);
		nanoseconds += entry->weight;
		samples += entry->samples;
	}
	encoder->sample_count += samples;
	wire_u64(out, nanoseconds);
	wire_u64(out, samples);
	buf_add_varint(out, row->entries.count);
	vec_for_each(entry, &row->entries)
		wire_u64(out, encoder->stack_ids.items[entry->node]);
	buf_add_varint(out, row->entries.count);
	vec_for_each(entry, &row->entries)
		wire_u64(out, entry->weight);
	buf_add_varint(out, row->entries.count);
	vec_for_each(entry, &row->entries)
		wire_u64(out, entry->samples);
}

static void add_row(struct encoder *encoder, size_t position)
{
	const struct store_change *change = encoder->change;
	const struct bucket_row *row = &change->bucket->rows.items[position];
	struct buf *out = &encoder->batch->rows[TABLE_SAMPLES];

	wire_u32(out, (uint32_t)(change->step / SECOND));
	wire_u64(out, change->bucket->start);
	wire_u8(out, wire_kind(row->kind));
	wire_text(out, labels_get(&row->labels, "service"));
	wire_u64(out, encoder->record);
	wire_u32(out, (uint32_t)position);
	wire_u64(out, encoder->batch->origin->store);
	wire_u64(out, change->first);
	wire_u64(out, change->until);
	wire_u64(out, change->active.items[position]);
	wire_u8(out, change->thinned);
	wire_u64(out, row->period);
	add_labels(&row->labels, out);
	add_entries(encoder, row, out);
	wire_u16(out, encoder->expires);
}

static void add_notes(const struct store_change *change, struct buf *out)
{
	buf_add_varint(out, change->spans.count);
	vec_for_each(span, &change->spans)
		wire_u64(out, span->from);
	buf_add_varint(out, change->spans.count);
	vec_for_each(span, &change->spans)
		wire_u64(out, span->to);
	buf_add_varint(out, change->bucket->losses.count);
	vec_for_each(loss, &change->bucket->losses)
		wire_text(out, loss->cause);
	buf_add_varint(out, change->bucket->losses.count);
	vec_for_each(loss, &change->bucket->losses)
		wire_u64(out, loss->count);
}

static void add_record(const struct encoder *encoder)
{
	const struct store_change *change = encoder->change;
	struct buf *out = &encoder->batch->rows[TABLE_RECORDS];

	wire_u32(out, (uint32_t)(change->step / SECOND));
	wire_u64(out, change->bucket->start);
	wire_u64(out, encoder->batch->origin->store);
	wire_u64(out, change->id);
	wire_u64(out, change->version);
	wire_u64(out, encoder->record);
	wire_u8(out, !change->bucket->collected);
	wire_u8(out, change->late);
	wire_u8(out, change->thinned);
	wire_u64(out, change->first);
	wire_u64(out, change->last);
	wire_u64(out, change->until);
	wire_u64(out, change->covered);
	wire_u64(out, encoder->sample_count);
	wire_u64(out, change->lost_labels);
	add_notes(change, out);
	wire_text(out, encoder->batch->origin->host);
	wire_u16(out, encoder->retained);
	wire_u16(out, encoder->expires);
}

bool batch_add(struct batch *batch, const struct store_change *change, int64_t now)
{
	const struct origin *origin = batch->origin;
	const struct bucket *bucket = change->bucket;
	int64_t lifetime = bucket->collected ? schema_lifetime(change->step, origin->retention) :
					       origin->retention;
	struct encoder encoder = {
		.batch = batch,
		.change = change,
		.stacks = bucket->stacks,
		.record = hash_bytes(&change->version, sizeof(change->version), origin->store),
		/* Never into a partition that is about to be dropped. */
		.expires = schema_expiry(MAX(bucket->start + lifetime, now + HOUR)),
		.retained = schema_expiry(bucket->start + origin->retention),
	};

	if (change->partial || encoder.retained <= now / DAY)
		return false;
	name_stacks(&encoder);
	for (size_t i = 0; i < bucket->rows.count; i++)
		add_row(&encoder, i);
	add_record(&encoder);
	batch->records++;
	map_insert(&batch->partitions, encoder.expires, NULL);
	vec_free(&encoder.frame_ids);
	vec_free(&encoder.stack_ids);
	vec_free(&encoder.path);
	return true;
}

bool batch_is_full(const struct batch *batch)
{
	size_t bytes = 0;

	for (enum table table = 0; table < TABLE_COUNT; table++)
		bytes += batch->rows[table].size;
	return bytes >= MAX_BYTES || batch->records >= MAX_RECORDS ||
	       batch->partitions.count >= MAX_PARTITIONS;
}

int batch_send(struct batch *batch, struct clickhouse *server, struct error *err)
{
	static const enum table order[] = { TABLE_FRAMES, TABLE_STACKS, TABLE_SAMPLES,
					    TABLE_RECORDS };

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		if (schema_insert(server, order[i], &batch->rows[order[i]], err) < 0)
			return error_code(err->code);
		buf_free(&batch->rows[order[i]]);
	}
	batch->records = 0;
	map_clear(&batch->partitions);
	if (batch->known.count > MAX_KNOWN)
		map_free(&batch->known);
	return 0;
}

void batch_clear(struct batch *batch)
{
	for (enum table table = 0; table < TABLE_COUNT; table++)
		buf_free(&batch->rows[table]);
	map_free(&batch->partitions);
	map_free(&batch->known);
	batch->records = 0;
}
