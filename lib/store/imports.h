/* Imports: storing one so that a retry is safe, listing them, and deleting one. */
#pragma once

#include "profile/source.h"
#include "store/store.h"

struct import_note {
	uint64_t key;	/* an import with the key of one that is still stored is not stored again */
	int64_t within; /* unless their starts are further apart than this; 0 for no limit */
	const char *name; /* of its file, for the list; may be NULL */
	/* It is a batch of pushes. That is not listed, and takes only room that the rest leave. */
	bool pushed;
};

struct import_receipt {
	int64_t id, start;
	int64_t capture; /* of a repeated one, if that has any */
	bool repeated;	 /* nothing was stored, and the rest describes the earlier import */
	bool evicted;	 /* something was deleted to make room */
};

/* As store_add(). A key of 0 never repeats. */
MUST_CHECK int store_import(struct store *store, const struct bucket *bucket,
			    const struct import_note *note, struct import_receipt *receipt,
			    struct error *err);

struct import_total {
	const struct kind *kind;
	struct profile_sum sum;
};

struct stored_import {
	int64_t id, stored_at, start, length;
	int64_t capture;      /* or 0 */
	char *name;	      /* or NULL */
	struct labels labels; /* without the samples' own */
	VEC(struct import_total) totals;
};

struct stored_imports {
	VEC(struct stored_import) list; /* the last to be stored comes first */
	bool more;			/* than the limit */
};

struct import_search {
	struct window window; /* which an import must overlap */
	size_t limit;
	/* Returns 1 to list it, 0 to leave it out, or an error. May be NULL. */
	int (*keep)(void *context, const struct labels *labels, struct error *err);
	void *context;
};

/* An import of which the size cap has left only a rollup is not listed, and cannot be deleted. */
MUST_CHECK int store_list_imports(struct store *store, const struct import_search *search,
				  struct stored_imports *result, struct error *err);
void stored_imports_free(struct stored_imports *imports);
DEFINE_AUTO_VALUE(stored_imports, stored_imports_free);

/* Deletes it from every tier, with its capture. -ENOENT if there is none. */
MUST_CHECK int store_delete_import(struct store *store, int64_t id, struct error *err);
