/* Works out a result's coverage and slices from the records that went into it. */
#pragma once

#include "tiers/tiers.h"

typedef VEC(struct window) span_vec;

/* Sorts spans of time, and joins those that touch. */
void spans_normalize(span_vec *spans);

/* The same, for spans that are no more than `slack` apart. */
void spans_join(span_vec *spans, int64_t slack);

struct span_in_slice {
	int64_t slice;
	struct window span;
};

/* Set the first two members. */
struct coverage_builder {
	const struct source_request *request;
	struct source_result *result;
	/* The end of any collected record that was left out because it began before the window.
	 * Up to then the daemon is known to have run. */
	int64_t ran_until;

	VEC(struct span_in_slice) spans;
	struct map seen; /* hosts close their buckets together, so most of a fleet's spans repeat */
};

/* Widens the range and the step for a record that was read. A bucket's `step` is 0. */
void coverage_note_read(struct source_coverage *coverage, int64_t step, struct record_times times);

/* Notes each label that a cap folded in this set, whether the set was chosen or not. */
void coverage_note_labels(struct source_coverage *coverage, const struct labels *labels);

/* Notes `pid` as folded if the request names it and a rollup that was read has dropped it. */
void coverage_note_dropped(const struct source_request *request, struct source_coverage *coverage,
			   int64_t step, uint64_t lost_labels);

/* Notes that a daemon ran for `span`, which is in a collected record that begins at `first`. */
void coverage_add_span(struct coverage_builder *builder, int64_t first, struct window span);

/* Fills `covered` and the slices from the spans, counting each moment once however many hosts ran
 * in it. A store does not call this: it adds up the lengths of its buckets. */
void coverage_measure_spans(struct coverage_builder *builder);

/* The latest time at which a daemon is known to have run; 0 if there is none. */
int64_t coverage_last_run(const struct coverage_builder *builder);

/* Fills the gaps, and the range if nothing was read. `known` is the time up to which data should
 * have arrived; what is later is no gap yet, and nor is what is before `evicted_until`. */
void coverage_find_gaps(struct coverage_builder *builder, int64_t known);

void coverage_builder_free(struct coverage_builder *builder);
DEFINE_AUTO_VALUE(coverage_builder, coverage_builder_free);

/* Whether each of its samples has a true time. The others are sums over a bucket. */
bool kind_is_timed(const struct kind *kind);
