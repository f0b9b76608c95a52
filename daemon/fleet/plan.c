#include "fleet/plan.h"

#include <inttypes.h>

#include "fleet/schema.h"
#include "fleet/wire.h"
#include "store/fold.h"

#define BUCKETS PLAN_TIERS
/* A bucket that began this much earlier may still run at the window's start. */
#define LONGEST_BUCKET MINUTE
#define MAX_RANGES     12
/* A plan with no more thinned rollups than this reads exact records in their place. */
#define FEW_THINNED 4

const int64_t plan_steps[PLAN_TIERS + 1] = { DAY, HOUR, 5 * MINUTE, 0 };

/* One store's rollups of one slot: as a rule there is one. */
struct slot {
	int64_t first, last, version;
	uint64_t lost_labels;
	bool thinned;
	bool wanted_finer;
	/* Its own sums, less those of its children that the fleet has. */
	int64_t missing_time, missing_samples;
};

struct planner {
	struct clickhouse *server;
	struct fleet_plan *plan;
	struct window window;
	struct window reach; /* the window, and the slots whose children must all be counted */
	uint64_t needed_labels;
	size_t thinned_count;
	fleet_record_vec tiers[PLAN_TIERS + 1];
	VEC(struct slot) slots;
	struct map slot_index;
	struct buf closed; /* the keys of slots whose children are not needed */
};

uint32_t fleet_plan_slice(const struct fleet_plan *plan, int64_t time)
{
	const struct source_request *request = plan->request;

	if (request->step <= 0 || time <= request->window.from)
		return 0;
	return (uint32_t)(((uint64_t)time - (uint64_t)request->window.from) / request->step);
}

/* A slot starts at a multiple of 5 minutes in nanoseconds, which leaves room for the rest. */
static uint64_t slot_key(const struct fleet_record *record, int64_t step)
{
	return record->store ^
	       (uint64_t)(time_floor(record->start, step) + step / SECOND * 2 + record->imported);
}

void plan_add_slot_key(int64_t step, struct buf *sql)
{
	buf_printf(sql,
		   "bitXor(store, toUInt64(intDiv(start, %" PRId64 ") * %" PRId64 " + %" PRId64
		   " + imported))",
		   step, step, step / SECOND * 2);
}

static struct slot *find_slot(const struct planner *planner, const struct fleet_record *record,
			      size_t tier)
{
	const struct map_entry *entry =
		map_find(&planner->slot_index, slot_key(record, plan_steps[tier]));

	return entry ? &planner->slots.items[entry->value] : NULL;
}

static void ask_for_tier(const struct planner *planner, size_t tier, struct buf *sql)
{
	int64_t step = plan_steps[tier];
	int64_t earliest = planner->window.from - LONGEST_BUCKET;

	buf_printf(sql,
		   "SELECT record, store, cityHash64(host), id, version, start, first_start,"
		   " last_start, end_time, covered, sample_count, lost_labels, imported, thinned,"
		   " span_starts, span_ends, loss_causes, loss_counts FROM records"
		   " WHERE step = %" PRId64 " AND start >= %" PRId64 " AND start < %" PRId64,
		   step / SECOND, MAX(time_floor(MIN(planner->reach.from, earliest), step ?: 1), 0),
		   planner->reach.to);
	if (!planner->closed.size)
		return;
	buf_add_text(sql, " AND (late = 1 OR (1");
	for (size_t coarser = 0; coarser < tier; coarser++) {
		buf_add_text(sql, " AND ");
		plan_add_slot_key(plan_steps[coarser], sql);
		buf_add_text(sql, " GLOBAL NOT IN closed");
	}
	buf_add_text(sql, "))");
}

static struct cursor take_notes(struct cursor *rows)
{
	const uint8_t *start = rows->at;

	cursor_take(rows, cursor_count(rows) * sizeof(uint64_t));
	cursor_take(rows, cursor_count(rows) * sizeof(uint64_t));
	for (size_t causes = cursor_count(rows); causes > 0; causes--)
		cursor_blob(rows);
	cursor_take(rows, cursor_count(rows) * sizeof(uint64_t));
	return cursor_over(start, rows->at - start);
}

/* Bounded, so that sums of two cannot overflow whatever the tables hold. */
static int64_t read_time(struct cursor *rows)
{
	uint64_t time = cursor_u64(rows);

	return (int64_t)MIN(time, INT64_MAX / 2);
}

static struct fleet_record read_record(struct cursor *rows, int64_t step)
{
	struct fleet_record record = { .step = step };

	record.key = cursor_u64(rows);
	record.store = cursor_u64(rows);
	record.host = cursor_u64(rows);
	record.id = read_time(rows);
	record.version = read_time(rows);
	record.start = read_time(rows);
	record.first = read_time(rows);
	record.last = read_time(rows);
	record.until = read_time(rows);
	record.covered = read_time(rows);
	record.samples = cursor_u64(rows);
	record.lost_labels = cursor_u64(rows);
	record.imported = cursor_u8(rows);
	record.thinned = cursor_u8(rows);
	record.notes = take_notes(rows);
	return record;
}

static int compare_records(const void *left, const void *right)
{
	const struct fleet_record *a = left, *b = right;

	return COMPARE(a->start, b->start)		 ?:
		       COMPARE(a->store, b->store)	 ?:
		       COMPARE(a->imported, b->imported) ?:
							   COMPARE(b->version, a->version);
}

/* A store that was restored from a backup makes some rollups anew, under other ids. */
static bool repeats(const struct fleet_record *newer, const struct fleet_record *record)
{
	return newer->id == record->id ||
	       (record->step && !record->imported && newer->first == record->first &&
		newer->host == record->host);
}

static bool share_slot(const struct fleet_record *a, const struct fleet_record *b)
{
	return a->start == b->start && a->store == b->store && a->imported == b->imported;
}

/* Leaves the newest version of each, once. */
static void drop_repeats(fleet_record_vec *records)
{
	struct fleet_record *items = records->items;
	size_t kept = 0;

	vec_sort(records, compare_records);
	vec_for_each(record, records) {
		size_t nearest = record->step || !kept ? 0 : kept - 1;
		bool repeated = false;

		for (size_t i = kept; i-- > nearest && share_slot(&items[i], record) && !repeated;)
			repeated = repeats(&items[i], record);
		if (!repeated)
			items[kept++] = *record;
	}
	records->count = kept;
}

static size_t planner_bytes(const struct planner *planner)
{
	size_t bytes = fleet_plan_bytes(planner->plan) + vec_bytes(&planner->slots) +
		       map_bytes(&planner->slot_index);

	for (size_t tier = 0; tier <= BUCKETS; tier++)
		bytes += vec_bytes(&planner->tiers[tier]);
	return bytes;
}

static int fetch_tier(struct planner *planner, size_t tier, struct error *err)
{
	const struct attachment closed[] = { { "closed", "slot UInt64", &planner->closed }, {} };
	struct buf *reply = &planner->plan->replies[tier];
	AUTO(buf) struct buf sql = {};
	struct cursor rows;

	ask_for_tier(planner, tier, &sql);
	if (clickhouse_select(planner->server, buf_text(&sql), planner->closed.size ? closed : NULL,
			      reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply->data, reply->size); cursor_left(&rows);)
		vec_push(&planner->tiers[tier], read_record(&rows, plan_steps[tier]));
	drop_repeats(&planner->tiers[tier]);
	return clickhouse_check_rows(&rows, err) ?:
		       budget_check(planner->plan->request->budget, planner_bytes(planner), err);
}

static void add_to_slot(struct planner *planner, const struct fleet_record *rollup)
{
	bool added;
	struct map_entry *entry =
		map_insert(&planner->slot_index, slot_key(rollup, rollup->step), &added);
	struct slot *slot;

	if (added) {
		entry->value = planner->slots.count;
		vec_push(&planner->slots, { .first = rollup->first });
	}
	slot = &planner->slots.items[entry->value];
	slot->first = MIN(slot->first, rollup->first);
	slot->last = MAX(slot->last, rollup->last);
	slot->version = MAX(slot->version, rollup->version);
	slot->lost_labels |= rollup->lost_labels;
	slot->thinned |= rollup->thinned;
	slot->missing_time += rollup->covered;
	slot->missing_samples += (int64_t)rollup->samples;
}

static bool is_outside(const struct planner *planner, int64_t first, int64_t last)
{
	return last < planner->window.from || first >= planner->window.to;
}

static bool wants_finer(const struct planner *planner, const struct slot *slot)
{
	const struct fleet_plan *plan = planner->plan;

	if (is_outside(planner, slot->first, slot->last))
		return false;
	return slot->first < planner->window.from || slot->last >= planner->window.to ||
	       fleet_plan_slice(plan, slot->first) != fleet_plan_slice(plan, slot->last) ||
	       (slot->lost_labels & planner->needed_labels) ||
	       (slot->thinned && plan->request->detail >= SOURCE_MERGED &&
		planner->thinned_count <= FEW_THINNED);
}

static void judge_rollups(struct planner *planner, size_t tier)
{
	vec_for_each(rollup, &planner->tiers[tier]) {
		add_to_slot(planner, rollup);
		planner->thinned_count +=
			rollup->thinned && !is_outside(planner, rollup->first, rollup->last);
	}
	vec_for_each(rollup, &planner->tiers[tier]) {
		struct slot *slot = find_slot(planner, rollup, tier);

		slot->wanted_finer = wants_finer(planner, slot);
		if (slot->wanted_finer) {
			planner->reach.from = MIN(planner->reach.from, rollup->start);
			planner->reach.to = MAX(planner->reach.to, rollup->start + rollup->step);
		} else {
			wire_u64(&planner->closed, slot_key(rollup, rollup->step));
		}
	}
}

/* A slot can be divided only if its children are all there: they may have expired on either side.
 */
static void count_children(struct planner *planner, size_t tier)
{
	vec_for_each(child, &planner->tiers[tier]) {
		/* Imports have no 5-minute rollups. */
		size_t above = tier - 1 - (tier == BUCKETS && child->imported);
		struct slot *parent = find_slot(planner, child, above);

		if (parent && (child->step || child->version < parent->version)) {
			parent->missing_time -= child->covered;
			parent->missing_samples -= (int64_t)child->samples;
		}
	}
}

static bool is_divided(const struct slot *slot)
{
	return slot->wanted_finer && slot->missing_time <= 0 && slot->missing_samples <= 0;
}

static bool is_needed(const struct planner *planner, const struct fleet_record *record, size_t tier)
{
	for (size_t above = 0; above < tier; above++) {
		const struct slot *slot = find_slot(planner, record, above);

		if (slot && !is_divided(slot))
			return tier == BUCKETS && record->version > slot->version;
	}
	return tier == BUCKETS || !is_divided(find_slot(planner, record, tier));
}

/* What a rollup could be cut into, which is known for sure only where that was tried. */
static int64_t grain_of(const struct planner *planner, const struct fleet_record *rollup,
			size_t tier)
{
	int64_t age = rollup->imported ? 0 : clock_wall() - rollup->start - rollup->step;

	if (find_slot(planner, rollup, tier)->wanted_finer)
		return rollup->step;
	for (; tier < BUCKETS; tier++)
		if (age > schema_lifetime(plan_steps[tier + 1], INT64_MAX))
			return plan_steps[tier];
	return 0;
}

static void take_tier(struct planner *planner, size_t tier)
{
	struct fleet_plan *plan = planner->plan;

	vec_for_each(record, &planner->tiers[tier]) {
		if (record->last < planner->window.from && !record->imported)
			plan->ran_until = MAX(plan->ran_until, record->until);
		if (is_outside(planner, record->first, record->last) ||
		    !is_needed(planner, record, tier))
			continue;
		vec_push(&plan->records, *record);
		plan->grain = MAX(plan->grain, source_bucket_grain(record->until - record->last));
		if (tier < BUCKETS)
			plan->grain = MAX(plan->grain, grain_of(planner, record, tier));
	}
}

static void planner_free(struct planner *planner)
{
	for (size_t tier = 0; tier <= BUCKETS; tier++)
		vec_free(&planner->tiers[tier]);
	vec_free(&planner->slots);
	map_free(&planner->slot_index);
	buf_free(&planner->closed);
}
DEFINE_AUTO_VALUE(planner, planner_free);

int fleet_plan_make(struct clickhouse *server, struct fleet_plan *plan, struct error *err)
{
	const struct source_request *request = plan->request;
	AUTO(planner) struct planner planner = { .server = server, .plan = plan };

	planner.window = (struct window){ MAX(request->window.from, 0), request->window.to };
	planner.reach = planner.window;
	if (planner.window.from >= planner.window.to)
		return 0;
	for (const char *const *name = request->label_names; name && *name; name++)
		planner.needed_labels |= label_bit(*name);
	for (size_t tier = 0; tier <= BUCKETS; tier++) {
		if (fetch_tier(&planner, tier, err) < 0)
			return error_code(err->code);
		if (tier < BUCKETS)
			judge_rollups(&planner, tier);
		if (tier > 0)
			count_children(&planner, tier);
	}
	for (size_t tier = 0; tier <= BUCKETS; tier++)
		take_tier(&planner, tier);
	return 0;
}

static bool starts_range(const struct fleet_plan *plan, const struct fleet_record *record,
			 int64_t gap)
{
	return record == plan->records.items || record->step != record[-1].step ||
	       record->start - record[-1].start > MAX(gap, record->step);
}

static size_t count_ranges(const struct fleet_plan *plan, int64_t gap)
{
	size_t count = 0;

	vec_for_each(record, &plan->records)
		count += starts_range(plan, record, gap);
	return count;
}

void fleet_plan_add_ranges(const struct fleet_plan *plan, struct buf *sql)
{
	const struct fleet_record *records = plan->records.items;
	int64_t gap = LONGEST_BUCKET;

	while (gap < INT64_MAX / 2 && count_ranges(plan, gap) > MAX_RANGES)
		gap *= 2;
	for (size_t first = 0, next; first < plan->records.count; first = next) {
		for (next = first + 1;
		     next < plan->records.count && !starts_range(plan, &records[next], gap);)
			next++;
		buf_printf(sql,
			   "%s(step = %" PRId64 " AND start >= %" PRId64 " AND start <= %" PRId64
			   ")",
			   first ? " OR " : "(", records[first].step / SECOND, records[first].start,
			   records[next - 1].start);
	}
	buf_add_char(sql, ')');
}

size_t fleet_plan_bytes(const struct fleet_plan *plan)
{
	size_t bytes = vec_bytes(&plan->records);

	for (size_t tier = 0; tier <= BUCKETS; tier++)
		bytes += plan->replies[tier].size;
	return bytes;
}

void fleet_plan_free(struct fleet_plan *plan)
{
	vec_free(&plan->records);
	for (size_t tier = 0; tier <= BUCKETS; tier++)
		buf_free(&plan->replies[tier]);
}
