#include "store/releases.h"

#include "store/schema.h"
#include "store/snapshot.h"
#include "store/writer.h"

/* The columns that read_releases() takes, with these sums. */
#define SELECT_RELEASES(sums) "SELECT service, name, first_seen, last_seen, " sums " FROM releases"

static void read_releases(struct db *db, sqlite3_stmt *row, struct source_releases *result)
{
	while (db_next(db, row))
		vec_push(&result->list, { .service = xstrdup(db_text(row, 0)),
					  .release = xstrdup(db_text(row, 1)),
					  .first_seen = sqlite3_column_int64(row, 2),
					  .last_seen = sqlite3_column_int64(row, 3),
					  .cpu = { sqlite3_column_double(row, 4),
						   sqlite3_column_int64(row, 5) } });
}

int store_list_releases(struct store *store, const char *service, struct source_releases *result,
			struct error *err)
{
	static const char query[] = SELECT_RELEASES(
		"cpu, samples") " WHERE ?1 IS NULL OR service = ?1 ORDER BY 3, 4, 1, 2";
	struct db *db;

	if (store_begin_read(store, &db, err) < 0)
		return error_code(err->code);
	read_releases(db, db_query(db, query, DB_TEXT(service)), result);
	return store_end_read(store, db, err);
}

int store_split_releases(struct store *store, struct source_releases *own,
			 struct source_releases *inherited, struct error *err)
{
	static const char since[] =
		SELECT_RELEASES("max(cpu - inherited_cpu, 0), max(samples - inherited_samples, 0)");
	static const char before[] =
		SELECT_RELEASES("inherited_cpu, inherited_samples") " WHERE inherited_samples";
	struct db *db;

	if (store_begin_read(store, &db, err) < 0)
		return error_code(err->code);
	if (schema_format(db) < 2) {
		read_releases(db, db_query(db, SELECT_RELEASES("cpu, samples")), own);
	} else {
		read_releases(db, db_query(db, since), own);
		read_releases(db, db_query(db, before), inherited);
	}
	return store_end_read(store, db, err);
}

static int write_announcement(struct store *store, void *context)
{
	const struct announcement *announcement = context;

	db_run(store->writer, "REPLACE INTO announcements VALUES (?,?,?)",
	       DB_TEXT(announcement->service), DB_TEXT(announcement->version),
	       DB_INT(announcement->since));
	return 1;
}

int store_announce(struct store *store, const char *service, const char *version, int64_t since,
		   struct error *err)
{
	struct announcement announcement = { (char *)service, (char *)version, since };

	return store_write(store, write_announcement, &announcement, err);
}

int store_list_announcements(struct store *store, const char *service, struct announcements *result,
			     struct error *err)
{
	sqlite3_stmt *row;
	struct db *db;

	if (store_begin_read(store, &db, err) < 0)
		return error_code(err->code);
	row = db_query(db,
		       "SELECT service, name, since FROM announcements"
		       " WHERE ?1 IS NULL OR service = ?1 ORDER BY since",
		       DB_TEXT(service));
	while (db_next(db, row))
		vec_push(&result->list, { xstrdup(db_text(row, 0)), xstrdup(db_text(row, 1)),
					  sqlite3_column_int64(row, 2) });
	return store_end_read(store, db, err);
}

void announcements_free(struct announcements *announcements)
{
	vec_for_each(announcement, &announcements->list) {
		free(announcement->service);
		free(announcement->version);
	}
	vec_free(&announcements->list);
}

static int write_verdict(struct store *store, void *context)
{
	const struct stored_verdict *verdict = context;

	db_run(store->writer, "REPLACE INTO verdicts VALUES (?,?,?,?,?,?)",
	       DB_TEXT(verdict->service), DB_TEXT(verdict->release), DB_TEXT(verdict->base),
	       DB_TEXT(verdict->verdict), DB_INT(verdict->compared_at), DB_TEXT(verdict->report));
	return 1;
}

int store_put_verdict(struct store *store, const struct stored_verdict *verdict, struct error *err)
{
	return store_write(store, write_verdict, (void *)verdict, err);
}

int store_list_verdicts(struct store *store, const char *service, struct stored_verdicts *result,
			struct error *err)
{
	struct arena *strings = &result->strings;
	sqlite3_stmt *row;
	struct db *db;

	if (store_begin_read(store, &db, err) < 0)
		return error_code(err->code);
	row = db_query(db,
		       "SELECT service, name, base, verdict, report, compared_at FROM verdicts"
		       " WHERE ?1 IS NULL OR service = ?1 ORDER BY compared_at",
		       DB_TEXT(service));
	while (db_next(db, row))
		vec_push(&result->list, { .service = arena_strdup(strings, db_text(row, 0)),
					  .release = arena_strdup(strings, db_text(row, 1)),
					  .base = arena_strdup(strings, db_text(row, 2)),
					  .verdict = arena_strdup(strings, db_text(row, 3)),
					  .report = arena_strdup(strings, db_text(row, 4)),
					  .compared_at = sqlite3_column_int64(row, 5) });
	return store_end_read(store, db, err);
}

void stored_verdicts_free(struct stored_verdicts *verdicts)
{
	vec_free(&verdicts->list);
	arena_free(&verdicts->strings);
}
