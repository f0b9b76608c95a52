#include "store/dictionary.h"

/* Bounds the writer's memory; what is forgotten is looked up again. */
#define MAX_REMEMBERED 98000

static uint32_t recall(const struct map *memory, uint64_t hash, int64_t day)
{
	const struct map_entry *entry = map_find(memory, hash);

	return entry && (int64_t)(entry->value >> 32) >= day ? (uint32_t)entry->value : 0;
}

static uint32_t remember(struct db *db, struct map *memory, uint64_t hash, int64_t day, int64_t id)
{
	if (id >= INT32_MAX)
		db_damaged(db, "the number of a name");
	if (memory->count >= MAX_REMEMBERED)
		map_clear(memory);
	map_insert(memory, hash, NULL)->value = (uint64_t)day << 32 | (uint32_t)id;
	return (uint32_t)id;
}

static int64_t inserted_id(struct db *db)
{
	return sqlite3_last_insert_rowid(db->handle);
}

/* A function's place follows the newest build, but one that is not known hides nothing. A name
 * that two modules use on one day, as `main` is, gets an empty place rather than a wrong one. */
static void refresh_frame(struct db *db, int64_t id, const struct frame *frame, int64_t day)
{
	if (db_run(db,
		   "UPDATE frames SET module = '', file = '', line = 0"
		   " WHERE id = ?1 AND day >= ?2 AND module NOT IN ('', coalesce(?3, module))",
		   DB_INT(id), DB_INT(day), DB_TEXT(frame->module)))
		return;
	db_run(db,
	       "UPDATE frames SET day = max(day, ?2), module = coalesce(?3, module),"
	       " file = coalesce(?4, file), line = iif(?4 IS NULL, line, ?5) WHERE id = ?1 AND"
	       " (day < ?2 OR (module IS NULL AND ?3 NOT NULL) OR (file IS NULL AND ?4 NOT NULL))",
	       DB_INT(id), DB_INT(day), DB_TEXT(frame->module), DB_TEXT(frame->file),
	       DB_INT(frame->line));
}

uint32_t dictionary_frame(struct db *db, struct dictionary *dictionary, const struct frame *frame,
			  const struct record *user)
{
	uint64_t hash = hash_string(frame->name, frame->kind);
	/* A frame that comes back with another place is looked at again. */
	uint64_t key = hash_string(frame->module ?: "", hash) + (frame->file != NULL);
	int64_t day = user->start / DAY;
	int64_t id = recall(&dictionary->frames, key, day);

	if (id)
		return (uint32_t)id;
	id = db_number(db, "SELECT id FROM frames WHERE hash = ?", DB_INT(hash));
	if (id) {
		refresh_frame(db, id, frame, day);
	} else {
		db_run(db, "INSERT INTO frames VALUES (NULL,?,?,?,?,?,?,?)", DB_INT(hash),
		       DB_INT(day), DB_INT(frame->kind), DB_TEXT(frame->name),
		       DB_TEXT(frame->module), DB_TEXT(frame->file), DB_INT(frame->line));
		id = inserted_id(db);
	}
	return remember(db, &dictionary->frames, key, day, id);
}

int64_t dictionary_set(struct db *db, struct dictionary *dictionary, const struct labels *labels,
		       const struct record *user)
{
	/* Collected pids are many, and go with the exact tiers, long before the retention. */
	bool brief = !user->imported && *labels_get(labels, "pid");
	uint64_t hash = labels_hash(labels) + brief;
	int64_t day = user->start / DAY;
	int64_t id = recall(&dictionary->sets, hash, day);
	AUTO(buf) struct buf bytes = {};

	if (id)
		return id;
	id = db_number(db, "SELECT id FROM sets WHERE hash = ?", DB_INT(hash));
	if (id) {
		db_run(db, "UPDATE sets SET day = ?2 WHERE id = ?1 AND day < ?2", DB_INT(id),
		       DB_INT(day));
	} else {
		stored_labels_encode(labels, &bytes);
		db_run(db, "INSERT INTO sets VALUES (NULL,?,?,?,?)", DB_INT(hash), DB_INT(day),
		       DB_INT(brief), DB_BLOB(&bytes));
		id = inserted_id(db);
	}
	return remember(db, &dictionary->sets, hash, day, id);
}

/* The day of the oldest record of one sort; past every day if there is none. */
static int64_t oldest_day(struct db *db, bool imported, enum tier tier)
{
	return db_number(db,
			 "SELECT coalesce(min(start), ?) FROM records"
			 " WHERE imported = ? AND tier = ?",
			 DB_INT(INT64_MAX), DB_INT(imported), DB_INT(tier)) /
	       DAY;
}

static int64_t sweep_sets(struct db *db, bool brief, int64_t day, int64_t limit)
{
	return db_run(db,
		      "DELETE FROM sets WHERE id IN"
		      " (SELECT id FROM sets WHERE brief = ? AND day < ? LIMIT ?)",
		      DB_INT(brief), DB_INT(day), DB_INT(limit));
}

bool dictionary_sweep(struct db *db, struct dictionary *dictionary, int64_t limit)
{
	int64_t any = INT64_MAX;
	int64_t exact = INT64_MAX;

	for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
		int64_t collected = oldest_day(db, false, tier);
		int64_t imported = oldest_day(db, true, tier);

		any = MIN(any, MIN(collected, imported));
		if (tier < TIER_HOUR)
			exact = MIN(exact, collected);
	}
	if (!sweep_sets(db, true, exact, limit) && !sweep_sets(db, false, any, limit) &&
	    !db_run(db,
		    "DELETE FROM frames WHERE id IN (SELECT id FROM frames WHERE day < ? LIMIT ?)",
		    DB_INT(any), DB_INT(limit)))
		return false;
	dictionary_forget(dictionary);
	dictionary->sweeps++;
	return true;
}

void dictionary_forget(struct dictionary *dictionary)
{
	map_free(&dictionary->frames);
	map_free(&dictionary->sets);
}

void dictionary_read_set(struct db *db, int64_t id, struct labels *labels)
{
	sqlite3_stmt *set = db_query(db, "SELECT labels FROM sets WHERE id = ?", DB_INT(id));

	if (db_next(db, set))
		stored_labels_read(db, set, 0, labels);
	else
		db_damaged(db, "the number of a label set");
	sqlite3_reset(set);
}

static uint32_t read_frame(struct frame_reader *reader, uint32_t id)
{
	struct frame frame = { .name = "" };
	sqlite3_stmt *row = db_query(
		reader->db, "SELECT kind, name, module, file, line FROM frames WHERE id = ?",
		DB_INT(id));

	if (db_next(reader->db, row) && (unsigned int)sqlite3_column_int(row, 0) < FRAME_KIND_COUNT)
		frame = (struct frame){ .kind = sqlite3_column_int(row, 0),
					.name = db_text(row, 1),
					.module = db_text(row, 2),
					.file = db_text(row, 3),
					.line = (uint32_t)sqlite3_column_int64(row, 4) };
	else
		db_damaged(reader->db, "the number of a frame");
	return profile_frame(reader->into, &frame);
}

static uint32_t learn_frame(struct frame_reader *reader, uint32_t frame)
{
	uint32_t id = read_frame(reader, frame);
	size_t page = frame / PAGE_FRAMES;

	if (!db_ok(reader->db))
		return id;
	if (page >= reader->pages.count)
		vec_resize(&reader->pages, page + 1);
	if (!reader->pages.items[page])
		reader->pages.items[page] = arena_alloc(&reader->memory, PAGE_FRAMES * sizeof(id));
	reader->pages.items[page][frame % PAGE_FRAMES] = id + 1;
	return id;
}

uint32_t frame_reader_child(void *context, uint32_t parent, uint32_t frame)
{
	struct frame_reader *reader = context;
	uint32_t id = frame_reader_find(reader, frame);

	return profile_child(reader->into, parent,
			     id == PROFILE_NONE ? learn_frame(reader, frame) : id);
}

void frame_reader_free(struct frame_reader *reader)
{
	vec_free(&reader->pages);
	arena_free(&reader->memory);
}

void stored_labels_encode(const struct labels *labels, struct buf *out)
{
	vec_for_each(pair, &labels->pairs) {
		buf_add_string(out, pair->name);
		buf_add_string(out, pair->value);
	}
	db_seal(out);
}

void stored_labels_read(struct db *db, sqlite3_stmt *query, int column, struct labels *labels)
{
	struct cursor in = db_unseal(db, query, column);

	while (cursor_left(&in)) {
		const char *name = cursor_string(&in);

		labels_set(labels, name, cursor_string(&in));
	}
}
