/* One profile as it arrives, from a Pyroscope SDK or from a scrape, and the reading of it.
 *
 * A push goes through these files in order:
 *
 *   ingest_request, pusher_request, scrape   make a `struct push` of what came over the wire
 *   read, types, stack_encodings             turn it into a bucket for each sample type
 *   receiver, with counters, streams and     turn running totals into flows, keep replicas apart,
 *   sampled                                  and keep CPU time from being counted twice
 *   pool                                     gathers many pushes into few records of the store */
#pragma once

#include <jansson.h>

#include "base/budget.h"
#include "base/cursor.h"
#include "profile/bucket.h"

/* Of a request or a scrape's reply, and of what each inflates to. */
#define PUSH_MAX_SIZE	  MIB(32)
#define PUSH_MAX_INFLATED MIB(256)
#define PUSH_MAX_LABELS	  64

/* ENCODED_AS_FILE is any format that an import may have. */
enum push_encoding { ENCODED_AS_FILE, ENCODED_AS_LINES, ENCODED_AS_TRIE, ENCODED_AS_TREE };

/* The cursors, and the texts that are const, are borrowed from the request. */
struct push {
	struct labels labels;
	struct window window; /* each end is 0 where the sender does not say */
	uint64_t key;	      /* the same for a retry; 0 if a retry could not be recognised */
	uint64_t session;     /* differs between the processes that send; 0 if it is not known */
	bool from_sdk;	      /* so it is one of an unbroken run of pushes from one process */

	enum push_encoding encoding;
	struct cursor profile, jfr_labels;
	struct cursor previous; /* the running totals at the window's start; may be empty */

	/* What the sender says of the sample types. Each may be NULL or 0. */
	char family[32];     /* Pyroscope's __name__, such as "memory" or "mutex" */
	json_t *type_config; /* its sample_type_config */
	bool is_delta;	     /* no type is a running total */
	/* These are for formats that hold bare numbers. */
	const char *units;
	bool averaged;
	double sample_rate;
};

/* Takes one of the sender's labels, under a name that is fit for selectors. Some of Pyroscope's
 * hidden ones, which start with "__", set the push's fields, and the rest are dropped. */
MUST_CHECK int push_set_label(struct push *push, const char *name, const char *value,
			      struct error *err);

/* Takes the labels of "shop{env=prod,zone=a}". */
MUST_CHECK int push_set_name(struct push *push, const char *text, struct error *err);

void push_free(struct push *push);
DEFINE_AUTO_VALUE(push, push_free);

/* One sample type of a push. All rows of its bucket have that kind. */
struct pushed_type {
	const struct kind *kind;
	struct bucket *bucket; /* its length is 0 if nothing says what time it covers */
	bool cumulative;       /* its weights are running totals since its process started */
};

struct push_content {
	VEC(struct pushed_type) types;
	VEC(char *) warnings;
};

/* Reads `profile`, which is the push's own or its previous one. `ret` starts as all zeroes, and
 * needs freeing even after a failure. */
MUST_CHECK int push_read(const struct push *push, struct cursor profile, int64_t now,
			 const struct budget *budget, struct push_content *ret, struct error *err);
void push_content_free(struct push_content *content);
DEFINE_AUTO_VALUE(push_content, push_content_free);
