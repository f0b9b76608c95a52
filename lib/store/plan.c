#include "store/plan.h"

/* Exact data is read in place of thinned rollups while there is no more of it than either. */
#define CHEAP_RECORDS 48
#define CHEAP_BYTES   MIB(2)

static bool must_divide(const struct store_plan *plan, const struct record *record)
{
	return record->divisible &&
	       (tier_wants_finer(plan->request, record->times, record->lost_labels) ||
		(plan->exact && record->thinned && tier_may_hold(plan->request, record->times)));
}

void plan_divide(struct store_plan *plan, const struct record *parent, struct records *records)
{
	struct window window = plan->request->window;
	AUTO(records) struct records found = {};

	records_read(plan->db,
		     db_query(plan->db,
			      SELECT_RECORDS "INDEXED BY records_by_parent WHERE parent = ?1 AND"
					     " tier < ?2 AND start < ?4 AND first < ?4 AND"
					     " until >= ?3 ORDER BY imported, start",
			      DB_INT(parent ? parent->id : 0),
			      DB_INT(parent ? parent->tier : TIER_COUNT), DB_INT(window.from),
			      DB_INT(window.to)),
		     &found);
	vec_for_each(record, &found.list) {
		if (must_divide(plan, record)) {
			plan_divide(plan, record, records);
		} else if (tier_is_wanted(plan->request, record->times)) {
			vec_push(&records->list, *record);
			*record = (struct record){};
		} else if (!record->imported) {
			plan->ran_until = MAX(plan->ran_until, record->times.until);
		}
	}
}

static bool exact_is_cheap(const struct records *records)
{
	uint64_t count = 0;
	uint64_t bytes = 0;

	vec_for_each(record, &records->list) {
		if (record->thinned && record->divisible) {
			count += record->exact_count;
			bytes += record->exact_size;
		}
	}
	return count > 0 && (count <= CHEAP_RECORDS || bytes <= CHEAP_BYTES);
}

void plan_start(struct store_plan *plan, struct records *records)
{
	const struct source_request *request = plan->request;

	if (request->window.from >= request->window.to)
		return;
	plan_divide(plan, NULL, records);
	if (request->detail >= SOURCE_MERGED && exact_is_cheap(records)) {
		plan->exact = true;
		records_free(records);
		plan_divide(plan, NULL, records);
	}
}

int64_t plan_collected_grain(const struct store_plan *plan)
{
	struct window window = plan->request->window;

	for (enum tier tier = TIER_DAY; tier > TIER_BUCKET; tier--)
		if (db_number(plan->db,
			      "SELECT 1 FROM records WHERE imported = 0 AND tier = ?1 AND"
			      " start > ?2 - ?4 AND start < ?3 AND NOT divisible AND until > ?2",
			      DB_INT(tier), DB_INT(window.from), DB_INT(window.to),
			      DB_INT(tier_step(tier))))
			return tier_step(tier);
	return source_bucket_grain(
		db_number(plan->db,
			  "SELECT max(covered) FROM records WHERE imported = 0 AND"
			  " tier = 0 AND start > ?1 - ?3 AND start < ?2 AND until > ?1",
			  DB_INT(MAX(window.from, 0)), DB_INT(window.to), DB_INT(MINUTE)));
}
