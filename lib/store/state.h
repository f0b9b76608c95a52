/* An open store, as the store's own files see it.
 *
 * Those files form layers, and each includes only the layers before its own:
 *
 *   encodings       db, tree, rows, waits, thin, fold
 *   tables          schema, file, record, body, dictionary, kinds, identity, age
 *   this struct     state, snapshot, space
 *   deleting        expire, evict
 *   reading         plan, choose, levels, sum, read
 *   writing         turn, writer
 *   jobs            add, merge, rollup, repair, sightings
 *   the public API  open, status, maintain, backup, imports, captures, releases, changes */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "store/age.h"
#include "store/body.h"
#include "store/dictionary.h"
#include "store/identity.h"

/* The tree that collected buckets are being added to. All zeroes is none. */
struct live_tree {
	int64_t id, slot; /* the five minutes that it was last used for */
	struct tree tree;
	struct wait_table waits;
	struct sites sites;
};

/* Who goes first when several want to write. */
enum priority { PRIORITY_BUCKET, PRIORITY_REQUEST, PRIORITY_BACKGROUND, PRIORITY_COUNT };

struct store {
	struct source source; /* first, so that one converts to the other */
	char *path;
	int64_t retention;
	uint64_t max_size;
	struct store_time (*clock)(void);
	int lock_fd;
	/* Set while readers keep the log from being emptied and the cap is near. */
	atomic_bool readers_must_stop;
	_Atomic uint64_t buckets_stored;
	_Atomic uint64_t evictions; /* rises whenever something is deleted before its time */
	/* Imports that have stored names which no record uses yet, and a sweep would take. */
	atomic_uint imports_naming;

	/* For whoever has the turn to write. */
	struct db *writer; /* NULL in STORE_READ */
	bool settled;	   /* the file has the current format, and `identity` is saved in it */
	struct store_identity identity;
	struct dictionary dictionary;
	struct live_tree live;
	struct age age;
	int64_t wall, now; /* by the system's clock, and by retention's */
	int64_t version;
	enum import_sort importing; /* what this turn stores */
	bool untidy;		    /* something was deleted, so other things may be unused */
	bool shrunk;		    /* since the log was last folded in */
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
	struct map damaged; /* by id, the records that were found damaged; 1 once looked into */
	struct error error;
};

/* The body of a transaction. It returns 1 to commit and 0 if it found nothing to do, and fails
 * through the connection. It may run again, after room has been made for it. */
typedef int store_job(struct store *store, void *context);

/* Higher than any before, even those of a store that this one is an older copy of. */
int64_t store_next_version(struct store *store);

void store_drop_live_tree(struct store *store);

/* For the status. Safe from any thread. */
void store_note_damage(struct store *store, int64_t record);
