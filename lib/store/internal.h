/* What the store's own files share. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "profile/source.h"
#include "store/age.h"
#include "store/body.h"
#include "store/dictionary.h"

/* The tree that collected buckets are being added to. All zeroes is none. */
struct live_tree {
	int64_t id, slot; /* the five minutes that it was last used for */
	struct tree tree;
	struct wait_table waits;
};

/* Who goes first when several want to write. */
enum priority { PRIORITY_BUCKET, PRIORITY_REQUEST, PRIORITY_BACKGROUND, PRIORITY_COUNT };

struct store {
	struct source source; /* first, so that one converts to the other */
	char *path;
	char uuid[37];
	int64_t retention;
	uint64_t max_size;
	struct store_time (*clock)(void);
	int lock_fd;
	/* Set while readers keep the log from being emptied and the cap is near. */
	atomic_bool readers_must_stop;
	_Atomic uint64_t buckets_stored;
	/* Imports that have stored names which no record uses yet, and a sweep would take. */
	atomic_uint imports_naming;

	/* For whoever has the turn to write. */
	struct db *writer; /* NULL in STORE_READ */
	struct dictionary dictionary;
	struct live_tree live;
	struct age age;
	int64_t wall, now; /* by the system's clock, and by retention's */
	int64_t version;
	bool untidy; /* something was deleted, so other things may be unused */
	bool shrunk; /* since the log was last folded in */
	int64_t failed_at, imported_at, caught_up_at; /* as uptimes */
	bool bucket_failed; /* so a smaller write that works does not clear the error */

	/* The rest is under the mutex, which is only ever held briefly. */
	pthread_mutex_t mutex;
	pthread_cond_t turn_ended;
	bool writing;
	unsigned int waiting[PRIORITY_COUNT];
	VEC(struct db *) idle_readers;
	int64_t clock_doubt;
	uint64_t write_errors;
	struct error error;
};

/* The body of a transaction. It returns 1 to commit and 0 if it found nothing to do, and fails
 * through the connection. It may run again, after room has been made for it. */
typedef int store_job(struct store *store, void *context);

/* writer.c: waits for the turn to write, and reads the clocks. -EROFS or -EBADMSG if there is none.
 */
MUST_CHECK int store_take_turn(struct store *store, enum priority priority, struct error *err);

/* Notes for the status how the turn went (a job's result, or an error), and returns that. */
int store_end_turn(struct store *store, int result, const struct error *err);

/* Within a turn: runs a job that may add data, deleting the oldest if the size cap demands it. */
MUST_CHECK int store_transact(struct store *store, store_job *job, void *context,
			      struct error *err);

/* Within a turn: runs a job that only deletes or shrinks. */
MUST_CHECK int store_transact_shrinking(struct store *store, store_job *job, struct error *err);

/* A turn and one transaction, for a request. Returns 0 or -errno. */
MUST_CHECK int store_write(struct store *store, store_job *job, void *context, struct error *err);

/* A job that changes nothing but the row of state that every commit writes. */
store_job store_save_state;

/* Higher than any before, even those of a store that this one is an older copy of. */
int64_t store_next_version(struct store *store);
void store_drop_live_tree(struct store *store);

/* store.c: a connection inside a snapshot, and its return, which reports any failure in between. */
MUST_CHECK int store_begin_read(struct store *store, struct db **ret, struct error *err);
MUST_CHECK int store_end_read(struct store *store, struct db *db, struct error *err);

/* read.c and releases.c: the source's operations. */
int store_read(struct source *source, const struct source_request *request,
	       struct source_result *result, struct error *err);
int store_read_releases(struct source *source, const char *service, struct source_releases *result,
			struct error *err);

/* rollup.c: its context is a digest. If that has no record, it may name one and do nothing. */
store_job store_roll_up;

/* Leaves the records that are next in line as roots for good. */
store_job store_skip_rollup;
uint64_t store_count_due(struct db *db, int64_t wall);

/* expire.c: what is too old; what is no longer used; and what is least missed, for the cap. */
store_job store_expire, store_sweep, store_evict;

/* Deletes a record and all beneath it, at once. */
void store_delete_family(struct store *store, int64_t id);

/* releases.c */
struct fold;
void store_note_releases(struct db *db, const struct bucket *bucket, const struct fold *fold);
bool store_expire_releases(struct db *db, int64_t horizon);

/* captures.c: each returns whether it changed anything. */
bool store_expire_capture(struct db *db, int64_t stored_before);
bool store_trim_captures(struct db *db, uint64_t max_bytes);
bool store_abandon_captures(struct db *db);
