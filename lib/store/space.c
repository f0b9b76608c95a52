#include "store/space.h"

#include "store/file.h"

/* From SQLite's file format: a log frame is a page and a header; the index takes 8 bytes for each,
 * in blocks of 32 KiB. */
#define FRAME_SIZE	 (DB_PAGE_SIZE + 24)
#define LOG_INDEX_BLOCK	 KIB(32)
#define READERS_PATIENCE (300 * MILLISECOND)

struct space space_measure(struct store *store)
{
	int64_t pages = db_number(store->writer, "PRAGMA page_count");
	int64_t unused = db_number(store->writer, "PRAGMA freelist_count");

	return (struct space){ .file = pages * DB_PAGE_SIZE,
			       .used = MAX(pages - unused, 0) * DB_PAGE_SIZE,
			       .log = file_size(store->path, "-wal") };
}

uint64_t space_log_reserve(const struct store *store)
{
	return CLAMP(store->max_size / 8, KIB(320), MIB(64));
}

static uint64_t index_reserve(const struct store *store)
{
	return LOG_INDEX_BLOCK + store->max_size / 500;
}

uint64_t space_file_limit(const struct store *store)
{
	return store->max_size - space_log_reserve(store) - index_reserve(store);
}

uint64_t space_headroom(const struct store *store)
{
	return MIN(space_file_limit(store) / 8, MIB(64));
}

uint64_t space_log_limit(const struct store *store, uint64_t file)
{
	file = MAX(file, file_size(store->path, ""));
	return store->max_size - index_reserve(store) - MIN(file, space_file_limit(store));
}

static uint64_t cached_as_frames(struct store *store)
{
	int bytes = 0;
	int ignored;

	sqlite3_db_status(store->writer->handle, SQLITE_DBSTATUS_CACHE_USED, &bytes, &ignored, 0);
	/* The commit adds the row of state and the file's header, and may repeat its last page. */
	return (uint64_t)bytes + 4 * FRAME_SIZE;
}

/* SQLite does not count changed pages. But with spilling off, they are the only ones that its cache
 * cannot let go of. */
uint64_t space_dirty(struct store *store, uint64_t limit)
{
	if (cached_as_frames(store) > limit)
		sqlite3_db_release_memory(store->writer->handle);
	return cached_as_frames(store);
}

int64_t space_step_size(const struct store *store)
{
	return (int64_t)MIN(space_log_reserve(store) / FRAME_SIZE / 8, 512);
}

static bool try_to_empty_log(struct store *store)
{
	sqlite3 *handle = store->writer->handle;
	int64_t patience = db_number(store->writer, "PRAGMA busy_timeout");
	int status;

	sqlite3_busy_timeout(handle, 0);
	status = sqlite3_wal_checkpoint_v2(handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
	sqlite3_busy_timeout(handle, (int)patience);
	return status == SQLITE_OK;
}

bool space_empty_log(struct store *store, bool insist)
{
	int64_t deadline = clock_monotonic() + READERS_PATIENCE;
	bool emptied = try_to_empty_log(store);

	while (!emptied && insist && clock_monotonic() < deadline) {
		store->readers_must_stop = true;
		usleep(2000);
		emptied = try_to_empty_log(store);
	}
	store->readers_must_stop = false;
	return emptied;
}

int space_vacuum(struct store *store, UNUSED void *context)
{
	if (db_number(store->writer, "PRAGMA freelist_count") == 0)
		return 0;
	db_script(store->writer, "PRAGMA incremental_vacuum(%d)", (int)space_step_size(store));
	return 1;
}
