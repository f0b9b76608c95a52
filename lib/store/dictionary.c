#include "store/dictionary.h"

/* Bounds the writer's memory; what is forgotten is looked up again. */
#define MAX_REMEMBERED 98000

/* What an entry takes in the file beyond its text. schema.c takes as much off for one that goes. */
#define ENTRY_BYTES 64

/* Added to a hash, so that these never share an entry with each other or with format 1. */
static uint64_t salt_for(const struct record *user)
{
	return 1 + user->imported;
}

/* What an entry's `used` must reach for this record, without its sign. */
static int64_t use_needed(const struct record *user)
{
	return user->imported ? user->times.last / SECOND + 1 : user->start / DAY;
}

/* An imported name that comes again is kept to the end of the hour, so that a stream of imports
 * does not rewrite it each time. */
static int64_t use_renewed(const struct record *user)
{
	return user->imported ? (user->times.last / HOUR + 1) * (HOUR / SECOND) : use_needed(user);
}

/* The size of the `used` that is stored for such a use. */
static int64_t stored_use(const struct record *user, int64_t use)
{
	return use + (user->imported == IMPORTED_PUSHES ? DICTIONARY_PUSHED : 0);
}

static int sign_for(const struct record *user)
{
	return user->imported ? -1 : 1;
}

static uint32_t recall(const struct map *memory, uint64_t hash, int64_t used)
{
	const struct map_entry *entry = map_find(memory, hash);

	return entry && (int64_t)(entry->value >> 32) >= used ? (uint32_t)entry->value : 0;
}

static uint32_t remember(struct db *db, struct map *memory, uint64_t hash, int64_t used, int64_t id)
{
	if (id >= INT32_MAX)
		db_damaged(db, "the number of a name");
	if (memory->count >= MAX_REMEMBERED)
		map_clear(memory);
	map_insert(memory, hash, NULL)->value = (uint64_t)used << 32 | (uint32_t)id;
	return (uint32_t)id;
}

static int64_t inserted_id(struct db *db)
{
	return sqlite3_last_insert_rowid(db->handle);
}

/* A deploy can move a function to another folder or line. The newest place is the one kept. */
static void renew_frame(struct db *db, int64_t id, const struct frame *frame,
			const struct record *user)
{
	db_run(db,
	       "UPDATE frames SET used = ?2 * ?3, module = ?4, file = ?5, root = ?6,"
	       " line = iif(?7, ?7, line) WHERE id = ?1 AND (abs(used) < ?3 OR (abs(used) = ?3 AND"
	       " (module IS NOT ?4 OR file IS NOT ?5 OR ?7 NOT IN (0, line))))",
	       DB_INT(id), DB_INT(sign_for(user)), DB_INT(stored_use(user, use_renewed(user))),
	       DB_TEXT(frame->module), DB_TEXT(frame->file), DB_INT(frame->root),
	       DB_INT(frame->line));
}

uint32_t dictionary_frame(struct db *db, struct dictionary *dictionary, const struct frame *frame,
			  const struct record *user)
{
	uint64_t hash = frame_function_hash(frame) + salt_for(user);
	/* A frame that comes back from another folder or line is looked at again. */
	uint64_t key = (frame->root ? hash_bytes(frame->file, frame->root, hash) : hash) +
		       4ULL * frame->line;
	int64_t used = use_needed(user);
	int64_t id = recall(&dictionary->frames, key, used);

	if (id)
		return (uint32_t)id;
	id = db_number(db, "SELECT id FROM frames WHERE hash = ?", DB_INT(hash));
	if (id) {
		renew_frame(db, id, frame, user);
		used = use_renewed(user);
	} else {
		db_run(db, "INSERT INTO frames VALUES (NULL,?,?,?,?,?,?,?,?,?)", DB_INT(hash),
		       DB_INT(sign_for(user) * stored_use(user, used)), DB_INT(frame->kind),
		       DB_TEXT(frame_plain_name(frame)), DB_TEXT(frame->module),
		       DB_TEXT(frame->file), DB_INT(frame->line), DB_INT(frame->root),
		       DB_INT(frame->twin));
		id = inserted_id(db);
		dictionary->added_bytes[user->imported] +=
			ENTRY_BYTES + strlen(frame_plain_name(frame)) +
			strlen(frame->module ?: "") + strlen(frame->file ?: "");
	}
	return remember(db, &dictionary->frames, key, used, id);
}

int64_t dictionary_set(struct db *db, struct dictionary *dictionary, const struct labels *labels,
		       const struct kind *kind, const struct record *user)
{
	/* Collected pids are many, and go with the exact tiers, long before the retention. */
	bool brief = !user->imported && !kind->level && *labels_get(labels, "pid");
	uint64_t hash = labels_hash(labels) + (user->imported || brief ? salt_for(user) : 0);
	int64_t used = use_needed(user);
	int64_t id = recall(&dictionary->sets, hash, used);
	AUTO(buf) struct buf bytes = {};

	if (id)
		return id;
	stored_labels_encode(labels, &bytes);
	id = db_number(db, "SELECT id FROM sets WHERE hash = ?", DB_INT(hash));
	if (id) {
		used = use_renewed(user);
		/* Writing the labels again mends a set that was damaged. */
		db_run(db,
		       "UPDATE sets SET used = ?2 * max(abs(used), ?3), labels = ?4"
		       " WHERE id = ?1 AND (abs(used) < ?3 OR labels != ?4)",
		       DB_INT(id), DB_INT(sign_for(user)), DB_INT(stored_use(user, used)),
		       DB_BLOB(&bytes));
	} else {
		db_run(db, "INSERT INTO sets VALUES (NULL,?,?,?,?)", DB_INT(hash),
		       DB_INT(sign_for(user) * stored_use(user, used)), DB_INT(brief),
		       DB_BLOB(&bytes));
		id = inserted_id(db);
		dictionary->added_bytes[user->imported] += ENTRY_BYTES + bytes.size;
	}
	return remember(db, &dictionary->sets, hash, used, id);
}

/* The start of the oldest record of one sort, in a tier below `above`; else INT64_MAX. */
static int64_t oldest_start(struct db *db, enum import_sort imported, enum tier above)
{
	int64_t oldest = INT64_MAX;

	for (enum tier tier = 0; tier < above; tier++)
		oldest = db_number(db,
				   "SELECT min(?1, coalesce((SELECT min(start) FROM records"
				   " WHERE imported = ?2 AND tier = ?3), ?1))",
				   DB_INT(oldest), DB_INT(imported), DB_INT(tier));
	return oldest;
}

/* Each of these two deletes entries whose `used` is from `low` to `high`. */
static bool sweep_sets(struct db *db, bool brief, int64_t low, int64_t high, int64_t limit)
{
	return db_run(db,
		      "DELETE FROM sets WHERE id IN"
		      " (SELECT id FROM sets WHERE brief = ? AND used BETWEEN ? AND ? LIMIT ?)",
		      DB_INT(brief), DB_INT(low), DB_INT(high), DB_INT(limit));
}

static bool sweep_names(struct db *db, int64_t low, int64_t high, int64_t limit)
{
	return sweep_sets(db, false, low, high, limit) ||
	       db_run(db,
		      "DELETE FROM frames WHERE id IN"
		      " (SELECT id FROM frames WHERE used BETWEEN ? AND ? LIMIT ?)",
		      DB_INT(low), DB_INT(high), DB_INT(limit));
}

bool dictionary_sweep(struct db *db, struct dictionary *dictionary, int64_t limit)
{
	int64_t exact = oldest_start(db, NOT_IMPORTED, TIER_HOUR);
	int64_t collected = oldest_start(db, NOT_IMPORTED, TIER_COUNT);
	int64_t imported = oldest_start(db, IMPORTED_FILES, TIER_COUNT);
	int64_t pushed = oldest_start(db, IMPORTED_PUSHES, TIER_COUNT);

	/* The imports of format 1 share their entries with collected data. */
	if (imported <= db_number(db, "SELECT old_imports_until FROM state"))
		collected = MIN(collected, imported);
	if (!sweep_sets(db, true, 0, exact / DAY - 1, limit) &&
	    !sweep_names(db, 0, collected / DAY - 1, limit) &&
	    !sweep_names(db, -(imported / SECOND), -1, limit) &&
	    !sweep_names(db, -(DICTIONARY_PUSHED + pushed / SECOND), -DICTIONARY_PUSHED, limit))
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
	bool was_ok = db_ok(db);
	sqlite3_stmt *set = db_query(db, "SELECT labels FROM sets WHERE id = ?", DB_INT(id));

	if (db_next(db, set))
		stored_labels_read(db, set, 0, labels);
	else
		db_damaged(db, "the number of a label set");
	sqlite3_reset(set);
	if (was_ok && db_forgive(db))
		labels_set(labels, "service", SERVICE_DAMAGED);
}

enum frame_column {
	COLUMN_KIND = 3,
	COLUMN_NAME,
	COLUMN_MODULE,
	COLUMN_FILE,
	COLUMN_LINE,
	COLUMN_ROOT,
	COLUMN_TWIN,
};

static void read_place(sqlite3_stmt *row, struct frame *frame)
{
	frame->module = db_text(row, COLUMN_MODULE);
	frame->file = db_text(row, COLUMN_FILE);
	frame->line = (uint32_t)sqlite3_column_int64(row, COLUMN_LINE);
	frame->root = (uint32_t)db_number_or_zero(row, COLUMN_ROOT);
	frame->twin = (uint32_t)db_number_or_zero(row, COLUMN_TWIN);
}

/* In format 1, an inlined frame was one function with the plain frame of its name, whatever their
 * modules. It stays so by taking that frame's place. */
static void join_plain_frame(struct db *db, struct frame *frame)
{
	static const enum frame_kind kinds[] = { FRAME_USER, FRAME_JIT };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		sqlite3_stmt *row = db_query(db, "SELECT * FROM frames WHERE hash = ?",
					     DB_INT(hash_string(frame->name, kinds[i])));

		if (db_next(db, row)) {
			read_place(row, frame);
			return;
		}
	}
}

static uint32_t read_frame(struct frame_reader *reader, uint32_t id)
{
	struct db *db = reader->db;
	sqlite3_stmt *row = db_query(db, "SELECT * FROM frames WHERE id = ?", DB_INT(id));
	struct frame frame = { .name = "" };

	if (db_next(db, row) &&
	    (unsigned int)sqlite3_column_int(row, COLUMN_KIND) < FRAME_KIND_COUNT) {
		frame.kind = sqlite3_column_int(row, COLUMN_KIND);
		frame.name = db_text(row, COLUMN_NAME);
		read_place(row, &frame);
		frame.of_format_1 = !db_has(row, COLUMN_ROOT);
		if (frame.kind == FRAME_INLINED && frame.of_format_1)
			join_plain_frame(db, &frame);
	} else {
		db_damaged(db, "the number of a frame");
	}
	return profile_frame(reader->into, &frame);
}

uint32_t frame_reader_learn(struct frame_reader *reader, uint32_t frame)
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

	return profile_child(reader->into, parent, frame_reader_frame(reader, frame));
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
