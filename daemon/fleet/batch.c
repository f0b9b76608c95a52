#include "fleet/batch.h"

#include "base/text.h"
#include "fleet/episodes.h"
#include "fleet/wire.h"
#include "profile/source.h"

#define MAX_BYTES   MIB(4)
#define MAX_RECORDS 2000
/* ClickHouse refuses an insert into over 100 partitions. */
#define MAX_PARTITIONS 32
/* Forgetting costs only a resend. This many fit a table of 8 MiB. */
#define MAX_KNOWN 250000

struct record_encoder {
	struct batch *batch;
	const struct store_change *change;
	const struct profile *stacks;
	uint64_t store, record;
	const char *host;
	uint16_t expires, retained, kinds_expire;
	VEC(uint64_t) frame_ids, stack_ids; /* by content, so the same on every host */
	id_vec path;
	uint64_t sample_count;
};

static void name_stacks(struct record_encoder *encoder)
{
	const struct profile *stacks = encoder->stacks;

	vec_for_each(frame, &stacks->frames)
		vec_push(&encoder->frame_ids, frame_hash(frame));
	vec_push(&encoder->stack_ids, 0);
	for (size_t i = 1; i < stacks->nodes.count; i++) {
		const struct node *node = &stacks->nodes.items[i];

		vec_push(&encoder->stack_ids,
			 hash_bytes(&encoder->frame_ids.items[node->frame], sizeof(uint64_t),
				    encoder->stack_ids.items[node->parent]));
	}
}

/* Each partition has its own copy of the stacks and frames that it needs. So has each shard, and
 * what the store inherited as a copy may go to another shard than its own records do. */
static bool is_new(struct record_encoder *encoder, uint64_t id, uint16_t expires)
{
	bool added;

	map_insert(&encoder->batch->known,
		   id + expires + (encoder->store ^ encoder->batch->sender->store), &added);
	return added;
}

static void add_kind(struct record_encoder *encoder, const struct kind *kind)
{
	struct buf *out = &encoder->batch->rows[TABLE_KINDS];

	if (!is_new(encoder, kind_hash(kind), encoder->kinds_expire))
		return;
	wire_text(out, kind->name);
	wire_text(out, kind->unit);
	wire_u64(out, encoder->store);
	wire_u16(out, encoder->kinds_expire);
}

static void add_frame(struct record_encoder *encoder, uint32_t index)
{
	const struct frame *frame = &encoder->stacks->frames.items[index];
	struct buf *out = &encoder->batch->rows[TABLE_FRAMES];

	if (!is_new(encoder, encoder->frame_ids.items[index], encoder->expires))
		return;
	wire_u64(out, encoder->frame_ids.items[index]);
	wire_text(out, frame_plain_name(frame));
	wire_u8(out, frame->kind);
	wire_text(out, frame->module);
	wire_text(out, frame->file);
	wire_u32(out, frame->line);
	wire_u32(out, frame->root);
	wire_u32(out, frame->twin);
	wire_u64(out, encoder->store);
	wire_u16(out, encoder->expires);
}

static void add_stack(struct record_encoder *encoder, uint32_t node)
{
	struct buf *out = &encoder->batch->rows[TABLE_STACKS];

	if (!is_new(encoder, encoder->stack_ids.items[node], encoder->expires))
		return;
	profile_stack(encoder->stacks, node, &encoder->path);
	wire_u64(out, encoder->stack_ids.items[node]);
	buf_add_varint(out, encoder->path.count);
	vec_for_each(frame, &encoder->path) {
		wire_u64(out, encoder->frame_ids.items[*frame]);
		add_frame(encoder, *frame);
	}
	wire_u64(out, encoder->store);
	wire_u16(out, encoder->expires);
}

static void add_entries(struct record_encoder *encoder, const struct bucket_row *row,
			struct buf *out)
{
	struct bucket_entry total = {};

	vec_for_each(entry, &row->entries) {
		add_stack(encoder, entry->node);
		total.weight += entry->weight;
		total.samples += entry->samples;
		total.events += entry->events;
	}
	encoder->sample_count += total.samples;
	wire_u64(out, total.weight);
	wire_u64(out, total.samples);
	wire_u64(out, total.events);
	buf_add_varint(out, row->entries.count);
	vec_for_each(entry, &row->entries)
		wire_u64(out, encoder->stack_ids.items[entry->node]);
	buf_add_varint(out, row->entries.count);
	vec_for_each(entry, &row->entries)
		wire_u64(out, entry->weight);
	buf_add_varint(out, row->entries.count);
	vec_for_each(entry, &row->entries)
		wire_u64(out, entry->samples);
	buf_add_varint(out, total.events ? row->entries.count : 0);
	for (size_t i = 0; total.events && i < row->entries.count; i++)
		wire_u64(out, row->entries.items[i].events);
}

/* Hosts add up, even where their labels are the same. A host keeps its series through a restore. */
static uint64_t series_key(const struct record_encoder *encoder, const struct bucket_row *row)
{
	return hash_string(encoder->host, labels_series_hash(&row->labels) + kind_hash(row->kind));
}

static void add_row(struct record_encoder *encoder, size_t position)
{
	const struct store_change *change = encoder->change;
	const struct bucket_row *row = &change->bucket->rows.items[position];
	struct buf *out = &encoder->batch->rows[TABLE_SAMPLES];

	add_kind(encoder, row->kind);
	wire_u32(out, (uint32_t)(change->step / SECOND));
	wire_u64(out, change->bucket->start);
	wire_u64(out, kind_hash(row->kind));
	wire_text(out, row->kind->name);
	wire_text(out, row->kind->unit);
	wire_text(out, labels_get(&row->labels, "service"));
	wire_text(out, labels_get(&row->labels, "host"));
	wire_u64(out, encoder->store);
	wire_u64(out, encoder->record);
	wire_u32(out, (uint32_t)position);
	wire_u64(out, change->first);
	wire_u64(out, change->until);
	wire_u64(out, change->active.items[position]);
	wire_u8(out, change->thinned);
	wire_u64(out, row->period);
	wire_u64(out, kind_has_snapshots(row->kind) ? series_key(encoder, row) : 0);
	wire_u32(out,
		 kind_has_snapshots(row->kind) ? (uint32_t)change->snapshots.items[position] : 0);
	wire_labels(out, &row->labels);
	add_entries(encoder, row, out);
	buf_add_varint(out, row->entries.count);
	buf_add(out, change->divisions.items[position].data,
		change->divisions.items[position].size);
	wire_u16(out, encoder->expires);
}

/* Two arrays: each kind and label in which a cap folded values. */
static void add_folded(const struct bucket *bucket, struct buf *out)
{
	AUTO(map) struct map seen = {};
	AUTO(buf) struct buf kinds = {};
	AUTO(buf) struct buf labels = {};

	vec_for_each(row, &bucket->rows) {
		vec_for_each(pair, &row->labels.pairs) {
			bool added = false;

			if (text_equal(pair->value, LABEL_FOLDED))
				map_insert(&seen, hash_string(pair->name, kind_hash(row->kind)),
					   &added);
			if (added) {
				wire_text(&kinds, row->kind->name);
				wire_text(&labels, pair->name);
			}
		}
	}
	buf_add_varint(out, seen.count);
	buf_add(out, kinds.data, kinds.size);
	buf_add_varint(out, seen.count);
	buf_add(out, labels.data, labels.size);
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

static void add_record(const struct record_encoder *encoder)
{
	const struct store_change *change = encoder->change;
	struct buf *out = &encoder->batch->rows[TABLE_RECORDS];

	wire_u32(out, (uint32_t)(change->step / SECOND));
	wire_u64(out, change->bucket->start);
	wire_u64(out, encoder->store);
	wire_u64(out, change->id);
	wire_u64(out, change->version);
	wire_u64(out, encoder->record);
	wire_u8(out, change->imported);
	/* A deletion, too, must be seen whatever rollups its slot has. */
	wire_u8(out, change->late || change->deleted);
	wire_u8(out, change->thinned);
	wire_u64(out, change->first);
	wire_u64(out, change->last);
	wire_u64(out, change->until);
	wire_u64(out, change->covered);
	wire_u64(out, encoder->sample_count);
	wire_u64(out, change->lost_labels);
	add_notes(change, out);
	wire_text(out, encoder->host);
	wire_u16(out, encoder->retained);
	wire_u8(out, change->deleted);
	add_folded(change->bucket, out);
	wire_u16(out, encoder->expires);
}

bool batch_add(struct batch *batch, const struct store_change *change, int64_t now)
{
	const struct sender *sender = batch->sender;
	uint64_t store = sender_store_key(change->uuid);
	const struct bucket *bucket = change->bucket;
	int64_t lifetime = change->imported != IMPORTED_FILES ?
				   schema_lifetime(change->step, sender->retention) :
				   sender->retention;
	struct record_encoder encoder = {
		.batch = batch,
		.change = change,
		.stacks = bucket->stacks,
		.store = store,
		/* A record that is in the tables of two formats has another key in each. */
		.record = hash_bytes(&change->version, sizeof(change->version),
				     store + LAYOUT_CURRENT->format),
		.host = change->host ?: sender->host,
		/* Never into a partition that is about to be dropped. */
		.expires = schema_expiry(MAX(bucket->start + lifetime, now + HOUR)),
		.retained = schema_expiry(bucket->start + sender->retention),
		/* An import may be dated a day ahead. */
		.kinds_expire = schema_expiry(now + DAY + sender->retention),
	};

	if ((change->partial && !change->deleted) || encoder.retained <= now / DAY)
		return false;
	name_stacks(&encoder);
	for (size_t i = 0; i < bucket->rows.count && !change->deleted; i++)
		add_row(&encoder, i);
	episodes_add_rows(change, store, encoder.expires, &batch->rows[TABLE_EPISODES]);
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

	for (enum fleet_table table = 0; table < TABLE_COUNT; table++)
		bytes += batch->rows[table].size;
	return bytes >= MAX_BYTES || batch->records >= MAX_RECORDS ||
	       batch->partitions.count >= MAX_PARTITIONS;
}

int batch_send(struct batch *batch, struct clickhouse *server, struct error *err)
{
	static const enum fleet_table order[] = { TABLE_KINDS,	 TABLE_FRAMES,	 TABLE_STACKS,
						  TABLE_SAMPLES, TABLE_EPISODES, TABLE_RECORDS };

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
	for (enum fleet_table table = 0; table < TABLE_COUNT; table++)
		buf_free(&batch->rows[table]);
	map_free(&batch->partitions);
	map_free(&batch->known);
	batch->records = 0;
}
