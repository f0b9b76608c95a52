/* Chooses the records that answer a read, so that each sample of the window is in exactly one.
 *
 * A shipped rollup holds all that its store had in its slot at its version. So for each store the
 * plan takes the coarsest rollups that fit, then what lies in no taken slot, and the buckets that
 * came after a taken rollup's version. A record shows only once its rows are all there, and those
 * never change, so the plan is also the read's snapshot. */
#pragma once

#include "fleet/clickhouse.h"
#include "profile/source.h"

/* The steps of the rollups, coarsest first, and then a bucket's 0. */
#define PLAN_TIERS 3
extern const int64_t plan_steps[PLAN_TIERS + 1];

struct fleet_record {
	uint64_t key, store, host;
	int64_t id, version;
	int64_t step, start, first, last, until, covered;
	uint64_t samples, lost_labels;
	bool imported, thinned;
	struct cursor notes; /* the arrays of its spans and losses */
};

typedef VEC(struct fleet_record) fleet_record_vec;

struct fleet_plan {
	const struct source_request *request;
	fleet_record_vec records; /* by tier, and then by start */
	int64_t ran_until;	  /* the end of what was collected just before the window, or 0 */
	int64_t grain;
	struct buf replies[PLAN_TIERS + 1]; /* what the notes point into */
};

/* `plan` starts as all zeroes but for its request, and needs freeing even after a failure. */
MUST_CHECK int fleet_plan_make(struct clickhouse *server, struct fleet_plan *plan,
			       struct error *err);
void fleet_plan_free(struct fleet_plan *plan);
DEFINE_AUTO_VALUE(fleet_plan, fleet_plan_free);

size_t fleet_plan_bytes(const struct fleet_plan *plan);
uint32_t fleet_plan_slice(const struct fleet_plan *plan, int64_t time);

/* Appends a condition on the sorting key that every planned record meets. There must be one. */
void fleet_plan_add_ranges(const struct fleet_plan *plan, struct buf *sql);

/* Appends an expression that tells apart each store's slots of that step, imported or not. */
void plan_add_slot_key(int64_t step, struct buf *sql);
