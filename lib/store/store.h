/* One host's history, in one SQLite file; docs/store-format.md gives the format.
 * Every call but store_free() is safe from any thread. Writes take turns, and reads never wait for
 * them. A write that returns 0 is on disk; one that fails leaves the store as it was.
 *
 * The other public headers are imports.h, captures.h, releases.h (announcements and verdicts) and
 * changes.h (shipping). */
#pragma once

#include "profile/bucket.h"

#define STORE_FORMAT 2

#define STORE_DEFAULT_RETENTION (30 * DAY)
#define STORE_DEFAULT_MAX_SIZE	GIB(2)
#define STORE_MIN_SIZE		MIB(1)

/* Caps for each kind in one bucket or rollup. Past them the lightest become LABEL_FOLDED. */
#define STORE_MAX_LABEL_VALUES 1000
#define STORE_MAX_LABEL_SETS   4000

#define STORE_MAX_KINDS 200

struct source;
struct store;

enum store_mode {
	STORE_READ,  /* works beside a running daemon; a write gives -EROFS */
	STORE_WRITE, /* makes the file if it is missing; -EBUSY if another process writes to it */
};

/* A reading of the clocks. Retention follows `uptime` where `wall` jumps. */
struct store_time {
	int64_t wall, uptime;
	uint64_t boot; /* differs after a reboot; 0 if unknown */
};

struct store_options {
	const char *path;
	enum store_mode mode;
	/* 0 keeps what the store was last opened with, or else the default. */
	int64_t retention;
	uint64_t max_size;
	struct store_time (*clock)(void); /* NULL for the system's */
	/* The name of the host that writes to it; may be NULL. A store that was last written under
	 * another name, on another machine or as another file is a copy, and takes a new UUID. */
	const char *host;
};

/* A file that is foreign, corrupt or of a newer format gives -EBADMSG, and is left untouched.
 * One of an earlier format is read as it is, and upgraded by the first write that succeeds. */
MUST_CHECK int store_open(const struct store_options *options, struct store **ret,
			  struct error *err);
void store_free(struct store *store);
DEFINE_AUTO(store, store_free);

/* Lives as long as the store. */
struct source *store_source(struct store *store);

/* Adds a collected bucket or an import, in any order; two with one start are both kept.
 * An import from before the retention or over a day ahead gives -EINVAL, one too large for the size
 * cap -E2BIG, and a kind that the store has in another unit -EBADMSG. After -ENOSPC or -EIO nothing
 * of it was stored, and it may be tried again. */
MUST_CHECK int store_add(struct store *store, const struct bucket *bucket, struct error *err);

/* One small step of rolling up, expiring or shrinking. Returns 1 if it did one (call again at
 * once) and 0 if there is nothing to do (call again in a second, or after a store_add()). */
MUST_CHECK int store_maintain(struct store *store, struct error *err);

/* Takes a new UUID, as a copy on another host does. For when the fleet shows that two hosts share
 * one. What is stored already keeps the old UUID. */
MUST_CHECK int store_become_new_host(struct store *store, struct error *err);

/* Of a capture in the store; see captures.h. These numbers are stored. */
enum capture_state { CAPTURE_RECORDING, CAPTURE_DONE, CAPTURE_FAILED };

/* What the size cap can delete before its time. These numbers are stored. */
enum eviction_sort {
	EVICTED_HISTORY,       /* collected data, counted in seconds */
	EVICTED_DETAIL,	       /* the children of collected rollups, counted in rollups */
	EVICTED_IMPORTS,       /* counted in imports */
	EVICTED_IMPORT_DETAIL, /* the children of imported rollups, counted in rollups */
	EVICTED_CAPTURES,
	EVICTED_PUSHES,	     /* counted in the records that they were stored in */
	EVICTED_PUSH_DETAIL, /* the children of their rollups, counted in rollups */
	EVICTION_SORTS,
};

/* It is forgotten once all that it deleted would have expired anyway. */
struct eviction {
	uint64_t count;
	int64_t until; /* the latest end of what was deleted */
	int64_t at;    /* when that last happened */
};

/* The cause in a coverage's losses for the samples of a record with a wrong checksum. */
#define LOSS_DAMAGED "damaged"

struct store_status {
	const char *path;
	char uuid[37];
	/* For a store that began as a copy: the UUID that it had, and when it took its own. */
	char former_uuid[37];
	int64_t became_host_at;
	int format;
	int64_t retention;
	uint64_t max_size;
	uint64_t bytes;		 /* the file, its log and the log's index */
	int64_t oldest, newest;	 /* 0 if it is empty */
	int64_t last_bucket_end; /* of the collected bucket that was stored last, or 0 */
	uint64_t rollups_pending;
	/* How far the wall clock is ahead of the one that retention goes by; usually 0. */
	int64_t clock_doubt;
	/* Since it was opened. */
	uint64_t buckets_stored, write_errors, damaged_records;
	struct eviction evictions[EVICTION_SORTS];
	/* Why writes are failing; its code is 0 while they work. */
	struct error error;
};

/* Never waits for a write. What cannot be read stays 0, and `error` says why. */
void store_get_status(struct store *store, struct store_status *status);

/* A number that rises with each eviction. It is far cheaper than the status. */
uint64_t store_count_evictions(struct store *store);

/* Writes a compact copy of one snapshot, while writes go on. -EEXIST if `path` exists. */
MUST_CHECK int store_backup(struct store *store, const char *path, struct error *err);
