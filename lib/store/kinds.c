#include "store/kinds.h"

#include "base/text.h"
#include "store/schema.h"
#include "store/store.h"

void kinds_read(struct db *db, kind_vec *kinds)
{
	sqlite3_stmt *row = schema_format(db) < 2 ?
				    db_query(db, "VALUES ('cpu', 'ns'), ('offcpu', 'ns')") :
				    db_query(db, "SELECT name, unit FROM kinds");
	const struct kind *kind;

	while (db_next(db, row))
		if (kind_get(db_text(row, 0), db_text(row, 1), &kind, &db->error) == 0)
			vec_push(kinds, kind);
}

static void check_kind(struct db *db, const struct kind *kind)
{
	sqlite3_stmt *row =
		db_query(db, "SELECT unit FROM kinds WHERE name = ?", DB_TEXT(kind->name));

	if (!db_next(db, row)) {
		if (db_number(db, "SELECT count(*) FROM kinds") < STORE_MAX_KINDS)
			return;
		error_fill(&db->error, -E2BIG, "the store has the limit of %d kinds already",
			   STORE_MAX_KINDS);
		error_advise(&db->error, "delete the imports of a kind that is not needed");
	} else if (!text_equal(db_text(row, 0), kind->unit)) {
		error_fill(&db->error, -EDOM, "the store has the kind %s in %s, not in %s",
			   kind->name, db_text(row, 0), kind->unit);
		error_advise(&db->error, "give another name as the kind, or delete those imports");
	}
	sqlite3_reset(row);
}

void kinds_note(struct db *db, const struct bucket *bucket)
{
	AUTO(map) struct map seen = {};
	bool added;

	vec_for_each(row, &bucket->rows) {
		map_insert(&seen, (uintptr_t)row->kind, &added);
		if (!added)
			continue;
		check_kind(db, row->kind);
		db_run(db,
		       "INSERT INTO kinds VALUES (?1, ?2, ?3, ?4, NOT ?4) ON CONFLICT DO UPDATE SET"
		       " day = max(day, ?3), collected = collected OR ?4,"
		       " imports = imports + (NOT ?4) WHERE day < ?3 OR NOT (collected AND ?4)",
		       DB_TEXT(row->kind->name), DB_TEXT(row->kind->unit),
		       DB_INT(bucket->start / DAY), DB_INT(bucket->collected));
	}
}

void kinds_note_deleted(struct db *db, const struct kind *kind)
{
	db_run(db, "UPDATE kinds SET imports = imports - 1 WHERE name = ?", DB_TEXT(kind->name));
	db_run(db, "DELETE FROM kinds WHERE imports <= 0 AND NOT collected");
}

bool kinds_sweep(struct db *db)
{
	return db_run(db,
		      "DELETE FROM kinds WHERE day <"
		      " (SELECT coalesce(min(start), ?) FROM records WHERE parent = 0) / ?",
		      DB_INT(INT64_MAX), DB_INT(DAY));
}
