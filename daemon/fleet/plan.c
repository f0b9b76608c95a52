#include "fleet/plan.h"

#include <inttypes.h>

#include "fleet/schema.h"
#include "fleet/wire.h"

/* A collected bucket that began this much earlier may still run at the window's start. */
#define LONGEST_BUCKET MINUTE
#define MAX_RANGES     12
/* A plan with no more thinned rollups than this reads exact records in their place. */
#define FEW_THINNED 4

/* One store's rollups of one slot: as a rule there is one. */
struct rollup_slot {
	struct record_times times;
	int64_t version;
	uint64_t lost_labels;
	bool thinned;
	bool wanted_finer;
	/* Its own sums, less those of its children that the fleet has. */
	int64_t missing_time, missing_samples;
};

struct fleet_planner {
	struct clickhouse *server;
	struct fleet_plan *plan;
	const struct source_request *request;
	/* The starts of the records to fetch, of each sort: those that may overlap the
	 * window, and all children of the slots that may be divided. */
	struct window reach[IMPORT_SORTS];
	enum tier tier; /* that is being fetched */
	size_t thinned_count;
	fleet_record_vec tiers[TIER_COUNT];
	VEC(struct rollup_slot) slots;
	struct map slot_index;
	struct buf closed; /* the keys of slots whose children are not needed */
};

/* A slot starts at a multiple of 5 minutes in nanoseconds, which leaves room for the rest. */
static uint64_t slot_key(const struct fleet_record *record, enum tier tier)
{
	int64_t step = tier_step(tier);

	return record->store ^
	       (uint64_t)(time_floor(record->start, step) + step / SECOND * 2 + record->imported);
}

void plan_add_slot_key(enum tier tier, struct buf *sql)
{
	int64_t step = tier_step(tier);

	buf_printf(sql,
		   "bitXor(store, toUInt64(intDiv(start, %" PRId64 ") * %" PRId64 " + %" PRId64
		   " + imported))",
		   step, step, step / SECOND * 2);
}

static struct rollup_slot *find_slot(const struct fleet_planner *planner,
				     const struct fleet_record *record, enum tier tier)
{
	const struct map_entry *entry = map_find(&planner->slot_index, slot_key(record, tier));

	return entry ? &planner->slots.items[entry->value] : NULL;
}

static void ask_for_long_imports(const struct layout *layout, const void *context, struct buf *sql)
{
	const struct source_request *request = context;

	buf_printf(
		sql,
		"SELECT min(first_start) AS began FROM %s WHERE imported > 0 AND start < %" PRId64
		" AND end_time > %" PRId64,
		layout_table(layout, TABLE_RECORDS), request->window.from, request->window.from);
}

/* An import may be of any length, and so may have begun at any time before the window. */
static int reach_long_imports(struct fleet_planner *planner, struct error *err)
{
	AUTO(buf) struct buf imports = {};
	uint64_t began;

	layouts_add_union(planner->plan->layouts, ask_for_long_imports, planner->request, &imports);
	if (clickhouse_number(planner->server, &began, err,
			      "SELECT min(began) FROM (%s) WHERE began > 0",
			      buf_text(&imports)) < 0)
		return error_code(err->code);
	for (enum import_sort sort = IMPORTED_FILES; sort < IMPORT_SORTS; sort++)
		if (began && began < (uint64_t)planner->reach[sort].from)
			planner->reach[sort].from = (int64_t)began;
	return 0;
}

static void ask_for_tier(const struct layout *layout, const void *context, struct buf *sql)
{
	const struct fleet_planner *planner = context;
	int64_t step = tier_step(planner->tier);

	buf_printf(
		sql,
		"SELECT toUInt8(%d), record, store, cityHash64(host), id, version, start,"
		" first_start, last_start, end_time, covered, sample_count, lost_labels,"
		" imported, thinned, %s, span_starts, span_ends, loss_causes, loss_counts FROM %s"
		" WHERE step = %" PRId64 " AND (",
		layout->format, layout->record_extras, layout_table(layout, TABLE_RECORDS),
		step / SECOND);
	for (int imported = 0; imported < IMPORT_SORTS; imported++)
		buf_printf(sql, "imported = %d AND start >= %" PRId64 " AND start < %" PRId64 "%s",
			   imported, time_floor(planner->reach[imported].from, step ?: 1),
			   planner->reach[imported].to, imported + 1 < IMPORT_SORTS ? " OR " : ")");
	if (!planner->closed.size)
		return;
	buf_add_text(sql, " AND (late = 1 OR (1");
	for (enum tier coarser = planner->tier + 1; coarser < TIER_COUNT; coarser++) {
		buf_add_text(sql, " AND ");
		plan_add_slot_key(coarser, sql);
		buf_add_text(sql, " GLOBAL NOT IN closed");
	}
	buf_add_text(sql, "))");
}

static struct cursor take_notes(struct cursor *rows)
{
	const uint8_t *start = rows->at;

	wire_read_texts(rows);
	wire_read_texts(rows);
	wire_read_numbers(rows);
	wire_read_numbers(rows);
	wire_read_texts(rows);
	wire_read_numbers(rows);
	return cursor_over(start, rows->at - start);
}

/* Bounded, so that sums of two cannot overflow whatever the tables hold. */
static int64_t read_time(struct cursor *rows)
{
	uint64_t time = cursor_u64(rows);

	return (int64_t)MIN(time, INT64_MAX / 2);
}

static struct fleet_record read_record(struct cursor *rows, enum tier tier)
{
	uint8_t format = cursor_u8(rows);
	struct fleet_record record = { &layouts[CLAMP(format, 1, LAYOUT_COUNT) - 1], .tier = tier };
	uint8_t imported;

	record.key = cursor_u64(rows);
	record.store = cursor_u64(rows);
	record.host = cursor_u64(rows);
	record.id = read_time(rows);
	record.version = read_time(rows);
	record.start = read_time(rows);
	record.times.first = read_time(rows);
	record.times.last = read_time(rows);
	record.times.until = read_time(rows);
	record.covered = read_time(rows);
	record.samples = cursor_u64(rows);
	record.lost_labels = cursor_u64(rows);
	imported = cursor_u8(rows);
	record.imported = MIN(imported, IMPORTED_PUSHES);
	record.thinned = cursor_u8(rows);
	record.deleted = cursor_u8(rows);
	record.notes = take_notes(rows);
	return record;
}

/* Of the records that repeat each other, the one to keep comes first. Collected data is never
 * deleted, so there that is the fullest: a copy of a store may make a smaller rollup later. */
static int compare_records(const void *left, const void *right)
{
	const struct fleet_record *a = left, *b = right;
	int order = COMPARE(a->start, b->start) ?: COMPARE(a->store, b->store);

	order = order ?: COMPARE(a->imported, b->imported);
	order = order ?: a->imported ? 0 : COMPARE(b->covered, a->covered);
	order = order ?: COMPARE(b->version, a->version);
	return order ?: COMPARE(b->layout->format, a->layout->format);
}

/* A store that was restored from a backup makes some rollups anew, under other ids. */
static bool repeats(const struct fleet_record *kept, const struct fleet_record *record)
{
	return kept->id == record->id ||
	       (record->tier != TIER_BUCKET && !record->imported &&
		kept->times.first == record->times.first && kept->host == record->host);
}

static bool share_slot(const struct fleet_record *a, const struct fleet_record *b)
{
	return a->start == b->start && a->store == b->store && a->imported == b->imported;
}

static void drop_repeats(fleet_record_vec *records)
{
	struct fleet_record *items = records->items;
	size_t kept = 0;

	vec_sort(records, compare_records);
	vec_for_each(record, records) {
		bool repeated = false;

		for (size_t i = kept; i-- > 0 && share_slot(&items[i], record) && !repeated;)
			repeated = repeats(&items[i], record);
		if (!repeated)
			items[kept++] = *record;
	}
	records->count = kept;
}

static void drop_deleted(fleet_record_vec *records)
{
	size_t kept = 0;

	vec_for_each(record, records)
		if (!record->deleted)
			records->items[kept++] = *record;
	records->count = kept;
}

static size_t planner_bytes(const struct fleet_planner *planner)
{
	size_t bytes = fleet_plan_bytes(planner->plan) + vec_bytes(&planner->slots) +
		       map_bytes(&planner->slot_index);

	for (enum tier tier = 0; tier < TIER_COUNT; tier++)
		bytes += vec_bytes(&planner->tiers[tier]);
	return bytes;
}

static int fetch_tier(struct fleet_planner *planner, enum tier tier, struct error *err)
{
	const struct attachment closed[] = { { "closed", "slot UInt64", &planner->closed }, {} };
	struct buf *reply = &planner->plan->replies[tier];
	AUTO(buf) struct buf sql = {};
	struct cursor rows;

	planner->tier = tier;
	layouts_add_union(planner->plan->layouts, ask_for_tier, planner, &sql);
	if (clickhouse_select(planner->server, buf_text(&sql), planner->closed.size ? closed : NULL,
			      reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply->data, reply->size); cursor_left(&rows);)
		vec_push(&planner->tiers[tier], read_record(&rows, tier));
	drop_repeats(&planner->tiers[tier]);
	drop_deleted(&planner->tiers[tier]);
	return clickhouse_check_rows(&rows, err) ?:
		       budget_check(planner->request->budget, planner_bytes(planner), err);
}

static void add_to_slot(struct fleet_planner *planner, const struct fleet_record *rollup)
{
	bool added;
	struct map_entry *entry =
		map_insert(&planner->slot_index, slot_key(rollup, rollup->tier), &added);
	struct rollup_slot *slot;

	if (added) {
		entry->value = planner->slots.count;
		vec_push(&planner->slots, { .times = rollup->times });
	}
	slot = &planner->slots.items[entry->value];
	slot->times.first = MIN(slot->times.first, rollup->times.first);
	slot->times.last = MAX(slot->times.last, rollup->times.last);
	slot->times.until = MAX(slot->times.until, rollup->times.until);
	slot->version = MAX(slot->version, rollup->version);
	slot->lost_labels |= rollup->lost_labels;
	slot->thinned |= rollup->thinned;
	slot->missing_time += rollup->covered;
	slot->missing_samples += (int64_t)rollup->samples;
}

static bool wants_finer(const struct fleet_planner *planner, const struct rollup_slot *slot)
{
	const struct source_request *request = planner->request;

	return tier_wants_finer(request, slot->times, slot->lost_labels) ||
	       (slot->thinned && request->detail >= SOURCE_MERGED &&
		planner->thinned_count <= FEW_THINNED && tier_may_hold(request, slot->times));
}

static void judge_rollups(struct fleet_planner *planner, enum tier tier)
{
	vec_for_each(rollup, &planner->tiers[tier]) {
		add_to_slot(planner, rollup);
		planner->thinned_count +=
			rollup->thinned && tier_may_hold(planner->request, rollup->times);
	}
	vec_for_each(rollup, &planner->tiers[tier]) {
		struct rollup_slot *slot = find_slot(planner, rollup, tier);
		struct window *reach = &planner->reach[rollup->imported];

		slot->wanted_finer = wants_finer(planner, slot);
		if (slot->wanted_finer) {
			reach->from = MIN(reach->from, rollup->start);
			reach->to = MAX(reach->to, rollup->start + tier_step(tier));
		} else {
			wire_u64(&planner->closed, slot_key(rollup, tier));
		}
	}
}

/* A slot can be divided only if its children are all there: they may have expired on either side.
 */
static void count_children(struct fleet_planner *planner, enum tier tier)
{
	vec_for_each(child, &planner->tiers[tier]) {
		/* Files have no 5-minute rollups. */
		enum tier above =
			tier + 1 + (tier == TIER_BUCKET && child->imported == IMPORTED_FILES);
		struct rollup_slot *parent = find_slot(planner, child, above);

		if (parent && (tier != TIER_BUCKET || child->version < parent->version)) {
			parent->missing_time -= child->covered;
			parent->missing_samples -= (int64_t)child->samples;
		}
	}
}

static bool is_divided(const struct rollup_slot *slot)
{
	return slot->wanted_finer && slot->missing_time <= 0 && slot->missing_samples <= 0;
}

static bool is_needed(const struct fleet_planner *planner, const struct fleet_record *record)
{
	for (enum tier above = TIER_DAY; above > record->tier; above--) {
		const struct rollup_slot *slot = find_slot(planner, record, above);

		if (slot && !is_divided(slot))
			return record->tier == TIER_BUCKET && record->version > slot->version;
	}
	return record->tier == TIER_BUCKET || !is_divided(find_slot(planner, record, record->tier));
}

/* What a record could be cut into, which for a rollup is known for sure only where that was tried.
 */
static int64_t grain_of(const struct fleet_planner *planner, const struct fleet_record *record)
{
	int64_t step = tier_step(record->tier);
	int64_t age = record->imported == IMPORTED_FILES ? 0 : clock_wall() - record->start - step;

	if (step && find_slot(planner, record, record->tier)->wanted_finer)
		return step;
	for (enum tier tier = record->tier; tier > TIER_BUCKET; tier--)
		if (age > schema_lifetime(tier_step(tier - 1), INT64_MAX))
			return tier_step(tier);
	return source_bucket_grain(record->times.until - record->times.last);
}

static void take_tier(struct fleet_planner *planner, enum tier tier)
{
	struct fleet_plan *plan = planner->plan;

	vec_for_each(record, &planner->tiers[tier]) {
		if (!is_needed(planner, record))
			continue;
		if (tier_is_wanted(planner->request, record->times)) {
			record->grain = grain_of(planner, record);
			vec_push(&plan->records, *record);
		} else if (record->times.first < planner->request->window.from &&
			   !record->imported) {
			plan->ran_until = MAX(plan->ran_until, record->times.until);
		}
	}
}

static void fleet_planner_free(struct fleet_planner *planner)
{
	for (enum tier tier = 0; tier < TIER_COUNT; tier++)
		vec_free(&planner->tiers[tier]);
	vec_free(&planner->slots);
	map_free(&planner->slot_index);
	buf_free(&planner->closed);
}
DEFINE_AUTO_VALUE(fleet_planner, fleet_planner_free);

int fleet_plan_make(struct clickhouse *server, struct fleet_plan *plan, struct error *err)
{
	struct window window = plan->request->window;
	struct window reach = { MAX(window.from, LONGEST_BUCKET) - LONGEST_BUCKET, window.to };
	AUTO(fleet_planner)
	struct fleet_planner planner = { server, plan, plan->request,
					 .reach = { reach, reach, reach } };

	if (MAX(window.from, 0) >= window.to)
		return 0;
	if (reach.from > 0 && reach_long_imports(&planner, err) < 0)
		return error_code(err->code);
	for (enum tier tier = TIER_COUNT; tier-- > TIER_BUCKET;) {
		if (fetch_tier(&planner, tier, err) < 0)
			return error_code(err->code);
		if (tier > TIER_BUCKET)
			judge_rollups(&planner, tier);
		if (tier < TIER_DAY)
			count_children(&planner, tier);
	}
	for (enum tier tier = TIER_COUNT; tier-- > TIER_BUCKET;)
		take_tier(&planner, tier);
	return 0;
}

static bool starts_range(const struct fleet_plan *plan, const struct fleet_record *record,
			 int64_t gap)
{
	return record == plan->records.items || record->tier != record[-1].tier ||
	       record->start - record[-1].start > MAX(gap, tier_step(record->tier));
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
			   first ? " OR " : "(", tier_step(records[first].tier) / SECOND,
			   records[first].start, records[next - 1].start);
	}
	buf_add_char(sql, ')');
}

size_t fleet_plan_bytes(const struct fleet_plan *plan)
{
	size_t bytes = vec_bytes(&plan->records);

	for (enum tier tier = 0; tier < TIER_COUNT; tier++)
		bytes += plan->replies[tier].size;
	return bytes;
}

void fleet_plan_free(struct fleet_plan *plan)
{
	vec_free(&plan->records);
	for (enum tier tier = 0; tier < TIER_COUNT; tier++)
		buf_free(&plan->replies[tier]);
}
