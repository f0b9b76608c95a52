/* The store as a spool: its records in the order in which they were written, for shipping.
 *
 * A record is a bucket or a rollup. Its id, with the store's UUID, names it for good. A bucket
 * never changes; a rollup gets a higher version when late data joins it, and then replaces all of
 * its earlier self. Within one tier, records with different ids never hold the same sample.
 * Unless it is `partial`, a rollup holds every bucket of its slot and UUID that has a lower
 * version.
 *
 * When an import is deleted, it comes once more, with a higher version and as `deleted`. So does a
 * rollup that held nothing else. The other rollups that held it come again without it. */
#pragma once

#include "store/store.h"
#include "tiers/tiers.h"

struct store_change {
	/* The identity under which it was made. A store that was copied from another host has
	 * records with that host's. `host` is NULL if no daemon had opened the store by then. */
	char uuid[37], *host;
	int64_t id, version;
	enum import_sort imported;
	bool deleted;		    /* it has no rows, and covers no time */
	int64_t step;		    /* of its tier: 5 minutes, an hour or a day; 0 for a bucket */
	int64_t covered;	    /* the summed length of the buckets in it */
	int64_t first, last, until; /* the starts of its first and last buckets, and their end */
	bool thinned;
	uint64_t lost_labels; /* label_bit() of each name that finer records tell more about */
	bool partial;	      /* a rollup that lacks some of its slot, as a rule for moments only */
	bool late;	      /* a bucket that may be newer than a rollup of its slot */

	struct bucket *bucket;	  /* a rollup's start and length are those of its slot */
	VEC(struct window) spans; /* the times that its buckets cover */
	VEC(int64_t) active;	  /* for each row, the length of the buckets that it appears in */
	/* For each row: a blob for each entry, with its division among lines (profile/lines.h). The
	 * bucket's own stacks have no lines. */
	VEC(struct buf) divisions;
	VEC(uint64_t) snapshots; /* for each row of a level, how many buckets hold its series */
};

/* Reads the record with the lowest version above `after`: 1 if there is one, else 0.
 * `change` starts as all zeroes. A record that has expired is passed over.
 * One that is damaged gives -EBADMSG, with its version in `change`. */
MUST_CHECK int store_next_change(struct store *store, int64_t after, struct store_change *change,
				 struct error *err);
void store_change_free(struct store_change *change);
DEFINE_AUTO_VALUE(store_change, store_change_free);

struct store_cursor {
	int64_t version;       /* the last that was dealt with; 0 for a new cursor */
	uint64_t behind;       /* records with a higher one */
	int64_t oldest;	       /* the earliest start among those, or 0 */
	int64_t waiting_since; /* when the first of those was written, or 0 */
};

MUST_CHECK int store_get_cursor(struct store *store, const char *name, struct store_cursor *cursor,
				struct error *err);

/* Fills in the rest of a cursor whose version is set, and which need not be stored. */
MUST_CHECK int store_measure_backlog(struct store *store, struct store_cursor *cursor,
				     struct error *err);

/* Never moves a cursor back. */
MUST_CHECK int store_advance_cursor(struct store *store, const char *name, int64_t version,
				    struct error *err);

/* Never moves a cursor on. */
MUST_CHECK int store_rewind_cursor(struct store *store, const char *name, int64_t version,
				   struct error *err);
