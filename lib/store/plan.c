#include "store/plan.h"

#include "store/fold.h"

/* Exact data is read in place of thinned rollups while there is no more of it than either. */
#define CHEAP_RECORDS 48
#define CHEAP_BYTES   MIB(2)

uint32_t plan_slice(const struct plan *plan, int64_t time)
{
	const struct source_request *request = plan->request;

	if (request->step <= 0 || time <= request->window.from)
		return 0;
	return (uint32_t)(((uint64_t)time - (uint64_t)request->window.from) / request->step);
}

static bool must_divide(const struct plan *plan, const struct record *record)
{
	struct window window = plan->request->window;

	return record->divisible &&
	       (record->first < window.from || record->last >= window.to ||
		plan_slice(plan, record->first) != plan_slice(plan, record->last) ||
		(record->lost_labels & plan->needed_labels) || (plan->exact && record->thinned));
}

void plan_divide(struct plan *plan, const struct record *parent, struct records *records)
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
		if (record->last < window.from) {
			if (!record->imported)
				plan->ran_until = MAX(plan->ran_until, record->until);
		} else if (must_divide(plan, record)) {
			plan_divide(plan, record, records);
		} else {
			vec_push(&records->list, *record);
			*record = (struct record){};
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

void plan_start(struct plan *plan, struct db *db, const struct source_request *request,
		struct records *records)
{
	*plan = (struct plan){ .db = db, .request = request, .ran_until = request->window.from };
	for (const char *const *name = request->label_names; name && *name; name++)
		plan->needed_labels |= label_bit(*name);
	if (request->window.from >= request->window.to)
		return;
	plan_divide(plan, NULL, records);
	if (request->detail >= SOURCE_MERGED && exact_is_cheap(records)) {
		plan->exact = true;
		records_free(records);
		plan_divide(plan, NULL, records);
	}
}

int64_t plan_grain(const struct plan *plan)
{
	struct window window = plan->request->window;

	for (enum tier tier = TIER_DAY; tier > TIER_BUCKET; tier--)
		if (db_number(plan->db,
			      "SELECT 1 FROM records WHERE imported IN (0, 1) AND tier = ?1 AND"
			      " start > ?2 - ?4 AND start < ?3 AND NOT divisible AND last >= ?2",
			      DB_INT(tier), DB_INT(window.from), DB_INT(window.to),
			      DB_INT(tier_step(tier))))
			return tier_step(tier);
	return source_bucket_grain(
		db_number(plan->db,
			  "SELECT max(covered) FROM records WHERE imported IN (0, 1) AND"
			  " tier = 0 AND start >= ? AND start < ?",
			  DB_INT(window.from), DB_INT(window.to)));
}
