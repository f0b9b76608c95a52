/* The tiers of history, and the rules for choosing among them. A store and a fleet share these.
 *
 * A record is a bucket, or a rollup: the sum of all buckets that start within one slot of 5
 * minutes, an hour or a day. A read takes the coarsest records that lose nothing it asks about. */
#pragma once

#include "profile/source.h"

/* Where a record's samples came from. Rollups never mix these. The numbers are stored. */
enum import_sort {
	NOT_IMPORTED,	 /* the collector took them */
	IMPORTED_FILES,	 /* each record is one file, which stays exact and can be deleted */
	IMPORTED_PUSHES, /* pushed or scraped; they roll up and expire as collected data does */
	IMPORT_SORTS,
};

/* These numbers are stored. */
enum tier { TIER_BUCKET, TIER_5_MINUTES, TIER_HOUR, TIER_DAY, TIER_COUNT };

/* The length of a slot. 0 for buckets, whose length varies. */
int64_t tier_step(enum tier tier);

/* Where the buckets of a record lie in time. */
struct record_times {
	int64_t first, last; /* the starts of its first and last buckets */
	int64_t until;	     /* the latest end of a bucket */
	bool fine;	     /* it is a bucket with fine times, or can be divided into some */
};

/* A rollup notes each label that it dropped or folded as one of 64 bits, its `lost_labels`. Two
 * names may share a bit, which only makes a query read finer data than it needs. */
static inline uint64_t label_bit(const char *name)
{
	return UINT64_C(1) << hash_string(name, 0) % 64;
}

/* The slice that holds a time. Earlier times count towards the first. */
uint32_t tier_slice(const struct source_request *request, int64_t time);

/* Whether the request would cut a record's buckets at its edges. */
static inline bool tier_can_cut(const struct source_request *request, struct record_times times)
{
	return times.fine && request->cut.to > request->cut.from;
}

/* Whether a record that is not divided belongs in the answer, whole or cut. */
bool tier_is_wanted(const struct source_request *request, struct record_times times);

/* Whether any bucket of a record could belong in the answer. */
bool tier_may_hold(const struct source_request *request, struct record_times times);

/* Whether a rollup should give way to its children, if they still exist. It should if it crosses
 * an edge of the window or of a slice, or if it lost a label that the request names. */
bool tier_wants_finer(const struct source_request *request, struct record_times times,
		      uint64_t lost_labels);
