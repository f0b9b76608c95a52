/* Chooses the records that answer a read, so that each sample of the window is in exactly one.
 *
 * A shipped rollup holds all that its store had in its slot at its version. So for each store the
 * plan takes the coarsest rollups that fit, then what lies in no taken slot, and the buckets that
 * came after a taken rollup's version. A record shows only once its rows are all there, and those
 * never change, so the plan is also the read's snapshot. */
#pragma once

#include "fleet/clickhouse.h"
#include "fleet/layout.h"
#include "tiers/tiers.h"

struct fleet_record {
	const struct layout *layout; /* of the tables that hold it */
	uint64_t key, store, host;
	int64_t id, version;
	enum tier tier;
	int64_t start, covered;
	struct record_times times;
	uint64_t samples, lost_labels;
	enum import_sort imported;
	bool thinned, deleted;
	struct cursor notes; /* the arrays of its spans, losses and folded labels */

	int64_t grain; /* the shortest step that it allows */
	bool chosen;   /* it has a row that the request selects; kept for imports only */
};

typedef VEC(struct fleet_record) fleet_record_vec;

/* Set the first two; the rest starts as zeroes. */
struct fleet_plan {
	const struct source_request *request;
	struct layout_list layouts;

	fleet_record_vec records; /* the coarsest first, and then by start */
	int64_t ran_until;	  /* the end of what was collected just before the window, or 0 */
	struct buf replies[TIER_COUNT]; /* what the notes point into */
};

/* The plan needs freeing even after a failure. */
MUST_CHECK int fleet_plan_make(struct clickhouse *server, struct fleet_plan *plan,
			       struct error *err);
void fleet_plan_free(struct fleet_plan *plan);
DEFINE_AUTO_VALUE(fleet_plan, fleet_plan_free);

size_t fleet_plan_bytes(const struct fleet_plan *plan);

/* Appends a condition on the sorting key that every planned record meets. There must be one. */
void fleet_plan_add_ranges(const struct fleet_plan *plan, struct buf *sql);

/* Appends an expression that tells apart each store's slots of that tier, imported or not. */
void plan_add_slot_key(enum tier tier, struct buf *sql);
