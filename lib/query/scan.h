/* One read of a source on behalf of a query: applies its selector, and groups by its labels. */
#pragma once

#include "query/query.h"

struct scan_group {
	struct labels labels;	 /* only those that it was grouped by */
	const struct kind *kind; /* NULL unless `by_kind` */
};

struct scan {
	/* Set by the caller; the rest starts as zeroes. */
	const struct query *query;
	struct window window;
	enum source_detail detail;
	int64_t step, taken_until;
	enum source_slicing slicing;
	bool by_kind;  /* groups by kind, and by the cause of a wait */
	bool by_build; /* groups by service and release */
	/* A label that the answer depends on, beyond the query's; may be NULL. */
	const char *label;
	/* The names of the samples' own labels to group by, ending with NULL; may be NULL. */
	const char *const *own_labels;
	/* If not 0, the groups are that many lots, among which `label`'s values are dealt. */
	uint32_t lots;
	/* With lots: time in the run queue goes to its lot's number plus `lots`. */
	bool runqueue_apart;

	struct source_result result;
	VEC(struct scan_group) groups;
	struct filter_marks marks; /* for the result's stacks, where it has any */
	double idle_hidden;
	bool interpreted;

	VEC(const char *) grouped; /* the query's labels, and those that the above add */
	struct map group_index;
	bool met_idle;
};

MUST_CHECK int scan_run(struct source *source, struct scan *scan, struct error *err);

/* A cell's total after the frame filter, which needs SOURCE_ITEMIZED if it is set. */
struct profile_sum scan_cell_total(const struct scan *scan, const struct source_cell *cell);

/* The same of its events. NAN if that takes the query's `count_events`. */
double scan_cell_events(const struct scan *scan, const struct source_cell *cell);

/* Moves the coverage and the idle time out of the scan. */
void scan_take_extent(struct scan *scan, struct profile_sum total, struct query_extent *extent);

/* What stands for a group's value of a label in a picture: the value, or "[no NAME]". */
void scan_add_value(const struct labels *labels, const char *name, struct buf *out);

void scan_free(struct scan *scan);
DEFINE_AUTO_VALUE(scan, scan_free);
