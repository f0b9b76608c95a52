/* What queries read from: one host's store, or a fleet's database. Safe to share among threads.
 *
 * A source knows nothing of selectors. It shows the caller each label set once, the caller puts
 * it in a group or leaves it out, and the source sums each group over each slice of time.
 *
 * For a level, such as a heap's size, each weight in a result is a mean. A source adds up each
 * series within a slice, divides that by the number of buckets that the series is in, and then
 * adds the series together. A series is a label set, less the samples' own labels. Counts of
 * samples and events are always sums. A cell is a mean over its slice. The result's total, its
 * sets and its merged stacks are means over the whole window. source_read() then allows for series
 * that did not run at the same time, as levels.h says. A census is summed as a flow is.
 *
 * A bucket with fine times is cut at the edges of a window. A window gets all of any other bucket
 * that it overlaps, and the coverage says how far those reach. So it is with a rollup, where
 * nothing finer is left. What is not cut counts towards the slice that holds its start, or towards
 * the first slice if it started before the window. */
#pragma once

#include "base/budget.h"
#include "profile/bucket.h"

#define SOURCE_SKIP	  UINT32_MAX
#define SOURCE_MAX_SLICES 100000

/* Fine times are kept to this. */
#define SOURCE_FINE_RESOLUTION (5 * MILLISECOND)

/* What the lightest values of a label become, past a cap. */
#define LABEL_FOLDED "[other]"

/* How much of a result to fill. Each includes the coverage and the slices. */
enum source_detail {
	SOURCE_COVERAGE, /* no more: `choose` only says which imports count towards it */
	SOURCE_SETS,	 /* `cells` and `sets`; no stack is read */
	SOURCE_TOTALS,	 /* `cells`; no stack is read */
	SOURCE_MERGED,	 /* `cells`, and `stacks` with the weights of all cells together */
	SOURCE_ITEMIZED, /* as SOURCE_MERGED, and each cell's own `entries` */
	SOURCE_TIMED, /* `timed` and the tree of `stacks`, from the buckets that have fine times */
};

/* How the slices share a bucket that has fine times. */
enum source_slicing {
	SLICE_BY_BUCKET, /* it goes to one slice, as any other bucket does */
	SLICE_BY_TIME,	 /* each sample goes to its own slice, and a long wait to all that it covers
			  */
	SLICE_SMOOTHLY,	 /* so too, and a tick is spread over the period that it stands for */
};

struct source_request {
	enum source_detail detail;
	const struct kind *kind; /* NULL for every kind, where no stack is read */
	struct window window;
	/* Slice i starts at window.from + i * step; 0 makes one slice. It is cheapest where the
	 * slices' edges are multiples of 5 minutes, an hour or a day. */
	int64_t step;

	/* Sets *group to any number, or to SOURCE_SKIP. Called once for each kind of a label set,
	 * which is valid during the call only. A group may still end with no cell.
	 * NULL puts everything in group 0. */
	int (*choose)(void *context, const struct labels *labels, const struct kind *kind,
		      uint32_t *group, struct error *err);
	void *context;
	/* The labels that the answer depends on, ending with NULL; may be NULL. Rollups drop `pid`
	 * and may fold other labels, so naming one here reads finer data while there is any.
	 * A fleet shows `choose` these alone, and gives others as LABEL_FOLDED in `sets`. */
	const char *const *label_names;

	const struct budget *budget; /* may be NULL */
	/* Frames that differ only in the line that was running stay apart. */
	bool lines;
	/* Each count of samples in the result is a count of events instead. */
	bool count_events;
	/* Leaves out what a window that ends at this time has taken, so that no sample is in both.
	 * May be 0. */
	int64_t taken_until;
	/* Leaves out all that a request for this window would take. May be zeroes. */
	struct window except;
	/* Where buckets are cut: at the edges of `window`, or of a window around it. With zeroes,
	 * none is. */
	struct window cut;
	enum source_slicing slicing; /* all but the first need `cut` to be `window` */
};

struct source_entry {
	uint32_t node; /* in the result's `stacks` */
	double weight;
	uint64_t samples;
};

/* One group in one slice. Its total is exact even where its stacks are thinned. */
struct source_cell {
	uint32_t group, slice;
	struct profile_sum total;
	uint64_t events;
	/* The length of the buckets in which the group appears, imports too. A rollup does not say
	 * whether its rows were at the same time. Those of a census are taken to be in turn. */
	int64_t active;
	VEC(struct source_entry) entries; /* in any order; each node once */
	/* The weight that is from uncut records longer than a step, and the time that they span. */
	double long_weight;
	struct window long_span;
};

/* One sample, or the rest of a bucket's samples of one stack. */
struct source_sample {
	struct window time; /* empty for a tick, or a short wait that stands for others too */
	double weight;
	uint32_t group, node;
	uint32_t tid; /* 0 if it is not known; `time` is then the whole bucket */
};

struct source_set {
	struct labels labels;
	const struct kind *kind;
	uint32_t group;
	struct profile_sum total;
};

struct source_coverage {
	/* From the first bucket read to the end of the last; the request's window if none was. */
	struct window range;
	int64_t step;	  /* of the coarsest data read; 0 if none was */
	int64_t cut_step; /* the longest of the buckets of which only a part was read; 0 if none */
	/* For SOURCE_COVERAGE: the shortest step that cuts no bucket or lone rollup in two, or 0.
	 */
	int64_t grain;
	int64_t covered;	 /* for how long the daemon ran */
	VEC(struct window) gaps; /* when it did not, in order, up to the present */
	loss_vec losses;
	int64_t paused; /* LOSS_PAUSED, which source_read() takes out of `losses` */
	bool thinned;
	bool coarse;	/* some of the data has no fine times */
	int64_t period; /* the longest of the rows that were chosen; 0 if none has one */
	/* The labels of which a cap folded values in the data that was read, in rows that were
	 * chosen or not. */
	VEC(char *) folded;
	int64_t oldest, newest; /* of all data in the source; 0 if there is none */
	/* The size cap has deleted what was collected before this time, ahead of the retention.
	 * It is 0 unless the window starts before that time. */
	int64_t evicted_until;
	/* How many of a fleet's hosts have a wrong clock now, and so put samples at wrong times. */
	uint64_t wrong_clocks;
};

struct source_result {
	struct source_coverage coverage;
	VEC(int64_t) slices; /* for each slice, for how long the daemon ran in it */
	struct profile_sum total;
	VEC(struct source_cell) cells;	 /* those with data, by group and then by slice */
	VEC(struct source_set) sets;	 /* those with data that were not skipped, in any order */
	VEC(struct source_sample) timed; /* in any order */
	struct profile *stacks;		 /* take it with MOVE() */
};

/* A value of the `release` label, within one `service`. */
struct source_release {
	char *service, *release;
	int64_t first_seen, last_seen; /* the start of its first bucket, and the end of its last */
	struct profile_sum cpu;
};

struct source_releases {
	VEC(struct source_release) list; /* oldest first */
};

struct source {
	/* Reads from one snapshot. `result` starts as all zeroes, and needs freeing even after a
	 * failure: the budget's errors, an error of `choose`, or -EBUSY (try again). */
	int (*read)(struct source *source, const struct source_request *request,
		    struct source_result *result, struct error *err);
	/* A NULL service lists those of all services. */
	int (*releases)(struct source *source, const char *service, struct source_releases *result,
			struct error *err);
	/* Appends each kind of which it may hold rows, at any time. */
	int (*kinds)(struct source *source, kind_vec *kinds, struct error *err);
	/* `result` starts as all zeroes, and needs freeing even after a failure. */
	int (*episodes)(struct source *source, const struct episode_request *request,
			struct episodes *result, struct error *err);
};

/* Calls `read`, and makes the stacks ready to show with profile_settle(). */
MUST_CHECK int source_read(struct source *source, const struct source_request *request,
			   struct source_result *result, struct error *err);

/* Finds a kind by its name: one of the table, or one that was imported into this source. */
MUST_CHECK int source_find_kind(struct source *source, const char *name, const struct kind **ret,
				struct error *err);

MUST_CHECK static inline int source_list_releases(struct source *source, const char *service,
						  struct source_releases *result, struct error *err)
{
	return source->releases(source, service, result, err);
}

/* Calls the request's `choose`, if it has one. */
MUST_CHECK int source_choose(const struct source_request *request, const struct labels *labels,
			     const struct kind *kind, uint32_t *group, struct error *err);

/* For a source: gives the result its slices, or refuses a request for too many. */
MUST_CHECK int source_make_slices(const struct source_request *request,
				  struct source_result *result, struct error *err);

/* For a source: sums a cell's entries that have the same node. */
void source_merge_entries(struct source_cell *cell);

/* For a source: notes a weight that was added to a cell from a record which spans `held`. */
void source_note_span(const struct source_request *request, struct source_cell *cell,
		      struct window held, double weight);

/* For a source: adds a label to `folded`, unless it is there. */
void source_note_folded(struct source_coverage *coverage, const char *name);

/* For a source: the --bucket, a divisor of a minute, that a bucket of this length came from. */
int64_t source_bucket_grain(int64_t longest);

static inline void source_coverage_free(struct source_coverage *coverage)
{
	vec_for_each(name, &coverage->folded)
		free(*name);
	vec_free(&coverage->folded);
	vec_free(&coverage->gaps);
	vec_free(&coverage->losses);
}

static inline void source_result_free(struct source_result *result)
{
	vec_for_each(cell, &result->cells)
		vec_free(&cell->entries);
	vec_for_each(set, &result->sets)
		labels_free(&set->labels);
	source_coverage_free(&result->coverage);
	vec_free(&result->slices);
	vec_free(&result->cells);
	vec_free(&result->sets);
	vec_free(&result->timed);
	profile_free(MOVE(result->stacks));
}
DEFINE_AUTO_VALUE(source_result, source_result_free);

static inline void source_releases_free(struct source_releases *releases)
{
	vec_for_each(release, &releases->list) {
		free(release->service);
		free(release->release);
	}
	vec_free(&releases->list);
}
DEFINE_AUTO_VALUE(source_releases, source_releases_free);
