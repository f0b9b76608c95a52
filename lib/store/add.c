/* Turns a bucket into a record, for store_add() and store_import(). */
#include "base/units.h"
#include "store/episodes.h"
#include "store/imports.h"
#include "store/kinds.h"
#include "store/line_writer.h"
#include "store/sightings.h"
#include "store/times.h"
#include "store/writer.h"

/* A shared tree with more nodes or lines than this is replaced when the next five minutes begin.
 * One with twice as many is replaced at once. */
#define TREE_MAX_NODES 750000
#define TREE_MAX_LINES 100000
#define NAMES_IN_TURN  8192
#define NODES_IN_TURN  131072
#define MAX_AHEAD      DAY
#define MAX_TIME       (INT64_MAX / 2)

struct addition {
	const struct bucket *bucket;
	const struct import_note *note;
	struct import_receipt *receipt;
	struct fold fold; /* a row for each of the bucket's */
	node_vec nodes;	  /* the bucket's tree, over its own frames */
	id_vec named; /* the store's ids for the first of its frames, if they were stored ahead */
	size_t first_unnamed; /* where this turn's part of them starts */
	uint64_t sweeps;      /* the dictionary's count when that began */
	struct tree ready;    /* once all are stored: `nodes`, with those ids as frames */
	id_vec ready_nodes;   /* where each of `nodes` is in that, unless they are the same */
	bool has_lines;
};

/* One attempt at writing it. */
struct bucket_encoder {
	struct store *store;
	const struct addition *addition;
	struct record record;
	bool is_ready; /* the addition's `ready` is its tree, so nothing is copied */
	struct tree own, *tree;
	struct node_mapper mapper;
	id_vec frames; /* the store's id for each of the bucket's, or 0 */
	struct rows rows;
	sighting_vec sightings;
	time_vec row_times; /* of the row that is being made */
	struct times_writer times;
	struct line_writer lines;
};

struct row_in_set {
	int64_t set;
	const struct bucket_row *row;
};

static enum import_sort sort_of(const struct addition *addition)
{
	if (addition->bucket->collected)
		return NOT_IMPORTED;
	return addition->note->pushed ? IMPORTED_PUSHES : IMPORTED_FILES;
}

static uint32_t copy_child(void *context, uint32_t parent, uint32_t frame)
{
	struct bucket_encoder *encoder = context;
	struct store *store = encoder->store;
	uint32_t *id = &encoder->frames.items[frame];

	if (!*id)
		*id = dictionary_frame(store->writer, &store->dictionary,
				       &encoder->addition->bucket->stacks->frames.items[frame],
				       &encoder->record);
	return tree_child(encoder->tree, parent, *id);
}

static uint32_t copy_stack(struct bucket_encoder *encoder, uint32_t node)
{
	const id_vec *ready_nodes = &encoder->addition->ready_nodes;

	if (!encoder->is_ready)
		return node_mapper_copy(&encoder->mapper, node);
	return ready_nodes->count ? ready_nodes->items[node] : node;
}

static void add_entry(struct bucket_encoder *encoder, const struct row_in_set *member,
		      const struct bucket_entry *entry, entry_vec *entries)
{
	struct bucket_entry *copy = vec_push(entries, *entry);

	copy->node = copy_stack(encoder, entry->node);
	if (encoder->addition->has_lines)
		line_writer_add_stack(
			&encoder->lines,
			row_key(&(struct row){ .set = member->set, .kind = member->row->kind }),
			copy, encoder->addition->bucket->stacks, entry->node);
}

static int compare_members(const void *left, const void *right)
{
	const struct row_in_set *a = left;
	const struct row_in_set *b = right;

	return kind_compare(a->row->kind, b->row->kind) ?: COMPARE(a->set, b->set);
}

static void finish_row(struct bucket_encoder *encoder, const struct row_in_set *member,
		       int64_t period, entry_vec *entries)
{
	const struct bucket *bucket = encoder->addition->bucket;
	struct row row = { .set = member->set,
			   .kind = member->row->kind,
			   .period = period,
			   .snapshots = 1,
			   .active = bucket->length };
	size_t rows_before = encoder->rows.list.count;

	entries_normalize(entries);
	if (bucket->collected && row.kind == KIND_OFFCPU)
		waits_extract(&encoder->store->live.waits, &row, bucket, entries,
			      &encoder->sightings);
	rows_add(&encoder->rows, row, entries);
	if (encoder->record.times.fine && encoder->rows.list.count > rows_before)
		times_write_row(&encoder->times, entries, &encoder->row_times);
	entries->count = encoder->row_times.count = 0;
}

static void encode_rows(struct bucket_encoder *encoder)
{
	const struct addition *addition = encoder->addition;
	struct store *store = encoder->store;
	AUTO_FREE VEC(struct row_in_set) members = {};
	AUTO_FREE entry_vec entries = {};
	int64_t period = 0; /* the longest of the rows that a cap folds into one */

	for (size_t i = 0; i < addition->fold.rows.count; i++)
		vec_push(&members,
			 { dictionary_set(store->writer, &store->dictionary,
					  &addition->fold.rows.items[i].labels,
					  addition->fold.rows.items[i].kind, &encoder->record),
			   &addition->bucket->rows.items[i] });
	vec_sort(&members, compare_members);
	vec_for_each(member, &members) {
		vec_for_each(entry, &member->row->entries)
			add_entry(encoder, member, entry, &entries);
		vec_for_each(time, &member->row->times)
			vec_push(&encoder->row_times, *time)->node =
				copy_stack(encoder, time->node);
		period = MAX(period, member->row->period);
		if (member == &vec_last(&members) || compare_members(member, member + 1) != 0) {
			finish_row(encoder, member, period, &entries);
			period = 0;
		}
	}
	encoder->record.row_count = (int64_t)(encoder->rows.list.count + encoder->sightings.count);
}

/* A shared tree can be deleted only with the last record that uses it. So under a small size cap,
 * trees are kept small too. */
static struct live_tree *choose_live_tree(struct store *store, const struct record *record)
{
	struct live_tree *live = &store->live;
	int64_t slot = time_floor(record->start, tier_step(TIER_5_MINUTES));
	size_t limit = MIN(TREE_MAX_NODES, store->max_size / 128);
	size_t slack = slot == live->slot ? 2 : 1;

	if (time_floor(slot, HOUR) != time_floor(live->slot, HOUR) ||
	    live->tree.nodes.count > slack * limit ||
	    live->sites.line_count > slack * TREE_MAX_LINES)
		store_drop_live_tree(store);
	live->id = live->id ?: record->id;
	live->slot = slot;
	return live;
}

static void write_chunk(struct store *store, size_t old_nodes, size_t old_waits)
{
	AUTO(buf) struct buf nodes = {};
	AUTO(buf) struct buf waits = {};

	nodes_encode(&store->live.tree.nodes, old_nodes, &nodes);
	wait_table_encode(&store->live.waits, old_waits, &waits);
	body_write_chunk(store->writer, store->live.id, &waits, &nodes, &store->live.sites);
}

/* Standing waits have lines too, so this takes the rows as a reader gets them. */
static void encode_lines(struct bucket_encoder *encoder, const struct buf *waits, struct buf *out)
{
	struct rows *rows = &encoder->rows;
	size_t own_rows = rows->list.count;

	if (!encoder->addition->has_lines)
		return;
	waits_decode_sightings(cursor_over(waits->data, waits->size), &encoder->store->live.waits,
			       encoder->record.covered, rows);
	line_writer_write_rows(&encoder->lines, rows, 0, rows->list.count);
	line_writer_finish(&encoder->lines, !encoder->record.tree, out);
	rows->list.count = own_rows;
}

static void write_collected(struct bucket_encoder *encoder)
{
	struct store *store = encoder->store;
	struct record *record = &encoder->record;
	struct live_tree *live = choose_live_tree(store, record);
	size_t old_nodes = live->tree.nodes.count;
	size_t old_waits = live->waits.list.count;
	AUTO(buf) struct buf waits = {};
	AUTO(buf) struct buf lines = {};

	record->tree = live->id;
	encoder->tree = &live->tree;
	line_writer_start(&encoder->lines, &live->sites, &live->tree.nodes, LINES_EXACT, 0);
	encoder->times.bucket = (struct window){ record->start, record->times.until };
	encode_rows(encoder);
	write_chunk(store, old_nodes, old_waits);
	waits_encode_sightings(&live->waits, &encoder->sightings, &waits);
	encode_lines(encoder, &waits, &lines);
	body_write(store->writer, record, &encoder->rows,
		   (struct body_parts){ &waits, &encoder->times.blob, .lines = &lines });
	episodes_write(store->writer, record, &encoder->addition->bucket->episodes);
	db_run(store->writer, "UPDATE state SET bucket_start = ?, bucket_end = ?",
	       DB_INT(record->start), DB_INT(record->times.until));
}

static void write_imported(struct bucket_encoder *encoder)
{
	const struct import_note *note = encoder->addition->note;
	const node_vec *nodes =
		encoder->is_ready ? &encoder->addition->ready.nodes : &encoder->own.nodes;
	AUTO(buf) struct buf lines = {};
	struct sites sites = {};

	encoder->tree = &encoder->own;
	line_writer_start(&encoder->lines, &sites, nodes, LINES_EXACT, 0);
	encode_rows(encoder);
	encode_lines(encoder, &(struct buf){}, &lines);
	sites_free(&sites);
	body_write(encoder->store->writer, &encoder->record, &encoder->rows,
		   (struct body_parts){ .lines = &lines, .nodes = nodes });
	if (note->pushed)
		return;
	encoder->store->imported_at = encoder->store->age.uptime;
	db_run(encoder->store->writer, "UPDATE imports SET key = NULL WHERE key = ?",
	       DB_INT(note->key));
	db_run(encoder->store->writer,
	       "INSERT INTO imports VALUES (?, nullif(?, 0), substr(?, 1, 255), NULL)",
	       DB_INT(encoder->record.id), DB_INT(note->key), DB_TEXT(note->name));
	*encoder->addition->receipt =
		(struct import_receipt){ .id = encoder->record.id, .start = encoder->record.start };
}

static void describe(struct store *store, const struct addition *addition, struct record *record)
{
	const struct bucket *bucket = addition->bucket;

	record->id = record->version = store_next_version(store);
	record->imported = sort_of(addition);
	record->origin = store->identity.origin;
	record->start = record->times.first = record->times.last = bucket->start;
	record->times.until = bucket->start + bucket->length;
	record->times.fine = bucket->collected && bucket->timed;
	record->covered = bucket->length;
	vec_push(&record->spans, { record->start, record->times.until });
	vec_for_each(loss, &bucket->losses)
		losses_add(&record->losses, loss);
	record_schedule(record);
}

/* Fills the receipt if this import is a retry of one that is stored already. */
static bool is_repeated(struct db *db, const struct addition *addition)
{
	const struct import_note *note = addition->note;
	sqlite3_stmt *row =
		db_query(db,
			 "SELECT id, start, (SELECT id FROM captures WHERE id = capture)"
			 " FROM imports JOIN records USING (id)"
			 " WHERE key = ?1 AND (?2 = 0 OR abs(start - ?3) <= ?2)",
			 DB_INT(note->key), DB_INT(note->within), DB_INT(addition->bucket->start));

	if (!db_next(db, row))
		return false;
	*addition->receipt =
		(struct import_receipt){ sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
					 sqlite3_column_int64(row, 2), .repeated = true };
	return true;
}

static int write_bucket(struct store *store, void *context)
{
	const struct addition *addition = context;
	const struct bucket *bucket = addition->bucket;
	struct bucket_encoder encoder = { .store = store, .addition = addition };

	if (!bucket->collected && is_repeated(store->writer, addition))
		return 0;
	kinds_note(store->writer, bucket);
	encoder.mapper = (struct node_mapper){ .child = copy_child, .context = &encoder };
	encoder.is_ready =
		addition->ready.nodes.count && addition->sweeps == store->dictionary.sweeps;
	if (!encoder.is_ready)
		node_mapper_start(&encoder.mapper, &addition->nodes);
	vec_resize(&encoder.frames, bucket->stacks->frames.count);
	describe(store, addition, &encoder.record);
	(bucket->collected ? write_collected : write_imported)(&encoder);
	releases_note_seen(store->writer, bucket, &addition->fold);
	record_free(&encoder.record);
	tree_free(&encoder.own);
	node_mapper_free(&encoder.mapper);
	vec_free(&encoder.frames);
	rows_free(&encoder.rows);
	line_writer_free(&encoder.lines);
	vec_free(&encoder.sightings);
	vec_free(&encoder.row_times);
	times_writer_free(&encoder.times);
	return 1;
}

static int prepare(struct addition *addition, struct error *err)
{
	const struct bucket *bucket = addition->bucket;

	if (bucket->start < 0 || bucket->start > MAX_TIME || bucket->length < 0 ||
	    bucket->length > MAX_TIME)
		return error_set(err, -EINVAL,
				 "a profile that starts at %s and lasts %s is out of range",
				 format_time(bucket->start).text,
				 format_duration((double)bucket->length).text);
	vec_for_each(frame, &bucket->stacks->frames)
		addition->has_lines |= frame->at != 0;
	vec_for_each(node, &bucket->stacks->nodes)
		vec_push(&addition->nodes, { node->parent, node->frame });
	vec_for_each(row, &bucket->rows) {
		struct fold_row *folded = vec_push(&addition->fold.rows, { .kind = row->kind });

		labels_merge(&folded->labels, &row->labels);
		vec_for_each(entry, &row->entries)
			folded->weight += (double)entry->weight;
		if (folded->weight > (double)INT64_MAX)
			return error_set(err, -E2BIG, "the profile's weights add up to over 2^63");
	}
	fold_labels(&addition->fold);
	return 0;
}

static int check_import_time(const struct store *store, const struct bucket *bucket,
			     struct error *err)
{
	if (bucket->start + bucket->length < store->now - store->retention) {
		error_fill(err, -EINVAL, "the time %s is before the retention of %s",
			   format_time(bucket->start).text,
			   format_duration((double)store->retention).text);
		return error_hint(err, "give a later time, such as time=now, or raise --retention");
	}
	if (bucket->start - MAX_AHEAD > MAX(store->wall, store->age.clock)) {
		error_fill(err, -EINVAL, "the time %s is more than a day in the future",
			   format_time(bucket->start).text);
		return error_hint(err, "give an earlier time, such as time=now");
	}
	return 0;
}

static int write_names(struct store *store, void *context)
{
	struct addition *addition = context;
	const struct profile *stacks = addition->bucket->stacks;
	struct record user = { .imported = sort_of(addition),
			       .times.last = addition->bucket->start };

	for (size_t i = addition->first_unnamed; i < addition->named.count; i++)
		addition->named.items[i] = dictionary_frame(store->writer, &store->dictionary,
							    &stacks->frames.items[i], &user);
	return 1;
}

/* Whether a generous estimate of an import is within the size that one may have. If not, its names
 * are not stored ahead, since making room for those would evict data for an import that is then
 * refused. */
static bool surely_fits(const struct store *store, const struct bucket *bucket)
{
	uint64_t bytes = 8 * bucket->stacks->nodes.count;

	vec_for_each(frame, &bucket->stacks->frames)
		bytes += 2 * (64 + strlen(frame->name) + strlen(frame->module ?: "") +
			      strlen(frame->file ?: ""));
	vec_for_each(row, &bucket->rows)
		bytes += 24 * row->entries.count;
	return bytes < store->max_size / 4;
}

/* Nodes that differ only in their lines become one. With no lines, none need be looked up. */
static void make_ready(struct addition *addition)
{
	const struct tree_node *nodes = addition->nodes.items;

	vec_push(&addition->ready.nodes, nodes[PROFILE_ROOT]);
	if (addition->has_lines)
		vec_resize(&addition->ready_nodes, addition->nodes.count);
	for (size_t i = 1; i < addition->nodes.count; i++) {
		uint32_t frame = addition->named.items[nodes[i].frame];

		if (addition->has_lines)
			addition->ready_nodes.items[i] =
				tree_child(&addition->ready,
					   addition->ready_nodes.items[nodes[i].parent], frame);
		else
			vec_push(&addition->ready.nodes, { nodes[i].parent, frame });
	}
}

/* Most of a large import's time goes to its names and its tree. The names are stored first, a part
 * in each turn so that buckets get in between, and the tree is then made outside any turn. Until
 * the record is written nothing shows them, and if it never is they are swept. */
static int name_ahead(struct store *store, struct addition *addition, struct error *err)
{
	const struct bucket *bucket = addition->bucket;
	size_t count = bucket->stacks->frames.count;
	int result = 0;

	while (result >= 0 && addition->named.count < count) {
		if (store_take_turn(store, PRIORITY_REQUEST, err) < 0)
			return error_code(err->code);
		store->importing = sort_of(addition);
		addition->first_unnamed = addition->named.count;
		if (addition->first_unnamed == 0)
			addition->sweeps = store->dictionary.sweeps;
		vec_resize(&addition->named, MIN(count, addition->named.count + NAMES_IN_TURN));
		result = check_import_time(store, bucket, err) ?:
				 store_transact(store, write_names, addition, err);
		result = store_end_turn(store, result, err);
	}
	if (result < 0)
		return result;
	make_ready(addition);
	return 0;
}

static int add_prepared(struct store *store, struct addition *addition, struct error *err)
{
	const struct bucket *bucket = addition->bucket;
	int result;

	if (store_take_turn(store, bucket->collected ? PRIORITY_BUCKET : PRIORITY_REQUEST, err) < 0)
		return error_code(err->code);
	store->importing = sort_of(addition);
	result = bucket->collected ? 0 : check_import_time(store, bucket, err);
	result = result ?: store_transact(store, write_bucket, addition, err);
	/* A collected bucket has no caller to blame. If the cap is too small for it, that is a
	 * fault of the store, which the status must show. */
	if (bucket->collected && result == -E2BIG)
		result = err->code = -ENOSPC;
	if (bucket->collected)
		store->bucket_failed = result < 0;
	store->buckets_stored += bucket->collected && result > 0;
	return store_end_turn(store, result, err);
}

static bool is_large(const struct profile *stacks)
{
	return stacks->frames.count > NAMES_IN_TURN || stacks->nodes.count > NODES_IN_TURN;
}

static int add_in_turns(struct store *store, struct addition *addition, struct error *err)
{
	const struct bucket *bucket = addition->bucket;
	int result;

	if (bucket->collected || !is_large(bucket->stacks) || !surely_fits(store, bucket))
		return add_prepared(store, addition, err);
	store->imports_naming++;
	result = name_ahead(store, addition, err) ?: add_prepared(store, addition, err);
	store->imports_naming--;
	return result;
}

int store_import(struct store *store, const struct bucket *bucket, const struct import_note *note,
		 struct import_receipt *receipt, struct error *err)
{
	struct addition addition = { .bucket = bucket, .note = note, .receipt = receipt };
	uint64_t evictions = store->evictions;
	int result = prepare(&addition, err) ?: add_in_turns(store, &addition, err);

	receipt->evicted = store->evictions != evictions;
	fold_free(&addition.fold);
	vec_free(&addition.nodes);
	vec_free(&addition.named);
	tree_free(&addition.ready);
	vec_free(&addition.ready_nodes);
	/* Within a turn -EBADMSG means damage, so until here a kind in another unit is -EDOM. */
	if (result == -EDOM)
		result = err->code = -EBADMSG;
	return MIN(result, 0);
}

int store_add(struct store *store, const struct bucket *bucket, struct error *err)
{
	return store_import(store, bucket, &(struct import_note){}, &(struct import_receipt){},
			    err);
}
