#include "store/imports.h"

#include "store/kinds.h"
#include "store/repair.h"
#include "store/schema.h"
#include "store/sightings.h"
#include "store/snapshot.h"
#include "store/turn.h"

/* A damaged import has no rows, but can still be listed and deleted. */
static void read_rows(struct db *db, const struct record *record, struct rows *rows)
{
	AUTO(body_reader) struct body_reader reader = { .db = db };

	body_read_totals(&reader, record, rows);
	if (body_forgive(&reader))
		rows->list.count = 0;
}

static void read_shared_labels(struct db *db, int64_t set, struct labels *labels)
{
	AUTO(labels) struct labels all = {};

	dictionary_read_set(db, set, &all);
	vec_for_each(pair, &all.pairs)
		if (!labels_is_own(&all, pair->name))
			labels_set(labels, pair->name, pair->value);
	labels_set(labels, LABEL_OWN, NULL);
}

static void describe(struct db *db, const struct record *record, struct stored_import *import)
{
	AUTO(rows) struct rows rows = {};

	*import = (struct stored_import){ record->id, record->id * MICROSECOND, record->start,
					  .length = record->covered };
	read_rows(db, record, &rows);
	if (rows.list.count)
		read_shared_labels(db, rows.list.items[0].set, &import->labels);
	vec_for_each(row, &rows.list) {
		if (row == rows.list.items || row->kind != row[-1].kind)
			vec_push(&import->totals, { .kind = row->kind });
		vec_last(&import->totals).sum.weight += (double)row->weight;
		vec_last(&import->totals).sum.samples += row->samples;
	}
}

static void read_note(struct db *db, struct stored_import *import)
{
	sqlite3_stmt *row = db_query(db,
				     "SELECT name, (SELECT id FROM captures WHERE id = capture)"
				     " FROM imports WHERE id = ?",
				     DB_INT(import->id));

	if (!db_next(db, row))
		return;
	import->name = db_has(row, 0) ? xstrdup(db_text(row, 0)) : NULL;
	import->capture = sqlite3_column_int64(row, 1);
}

static void stored_import_free(struct stored_import *import)
{
	free(import->name);
	labels_free(&import->labels);
	vec_free(&import->totals);
}

int store_list_imports(struct store *store, const struct import_search *search,
		       struct stored_imports *result, struct error *err)
{
	AUTO(record) struct record record = {};
	sqlite3_stmt *ids;
	struct db *db;

	if (store_begin_read(store, &db, err) < 0)
		return error_code(err->code);
	ids = db_query(db,
		       "SELECT id FROM records INDEXED BY records_by_slot WHERE imported = 1 AND"
		       " tier = 0 AND start < ?2 AND (start >= ?1 OR until > ?1) ORDER BY id DESC",
		       DB_INT(search->window.from), DB_INT(search->window.to));
	while (!result->more && db_next(db, ids) &&
	       record_find(db, sqlite3_column_int64(ids, 0), &record)) {
		struct stored_import import;
		bool kept;

		describe(db, &record, &import);
		kept = !search->keep ||
		       search->keep(search->context, &import.labels, &db->error) > 0;
		result->more = kept && result->list.count == search->limit;
		if (kept && !result->more)
			vec_push(&result->list, import);
		else
			stored_import_free(&import);
	}
	if (schema_format(db) >= 2)
		vec_for_each(import, &result->list)
			read_note(db, import);
	return store_end_read(store, db, err);
}

void stored_imports_free(struct stored_imports *imports)
{
	vec_for_each(import, &imports->list)
		stored_import_free(import);
	vec_free(&imports->list);
}

static void take_back_rows(struct db *db, const struct record *record, const struct rows *rows)
{
	vec_for_each(row, &rows->list) {
		AUTO(labels) struct labels labels = {};
		struct profile_sum cpu = {};

		if (row->kind == KIND_CPU)
			cpu = (struct profile_sum){ (double)row->weight, row->samples };
		dictionary_read_set(db, row->set, &labels);
		releases_note_deleted(db, record, &labels, cpu);
		if (row == rows->list.items || row->kind != row[-1].kind)
			kinds_note_deleted(db, row->kind);
	}
}

static int delete_import(struct store *store, void *context)
{
	struct db *db = store->writer;
	int64_t id = *(const int64_t *)context;
	AUTO(record) struct record record = {};
	AUTO(rows) struct rows rows = {};

	if (!record_find(db, id, &record) || record.imported != IMPORTED_FILES ||
	    record.tier != TIER_BUCKET) {
		if (db_ok(db)) {
			error_fill(&db->error, -ENOENT, "there is no import %lld", (long long)id);
			error_advise(&db->error, "it may have expired, or be deleted already; the "
						 "list of imports has those that are kept");
		}
		return 0;
	}
	read_rows(db, &record, &rows);
	db_run(db, "DELETE FROM captures WHERE id = (SELECT capture FROM imports WHERE id = ?)",
	       DB_INT(id));
	repair_remove(store, &record);
	take_back_rows(db, &record, &rows);
	/* More may follow, and the rollups are then made again only once. */
	store->imported_at = store->age.uptime;
	return 1;
}

int store_delete_import(struct store *store, int64_t id, struct error *err)
{
	int result = store_take_turn(store, PRIORITY_REQUEST, err);

	if (result == 0)
		result = store_end_turn(
			store, store_transact_shrinking(store, delete_import, &id, err), err);
	return MIN(result, 0);
}
