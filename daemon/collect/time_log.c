#include "collect/time_log.h"

#include "tiers/coverage.h"

/* A bucket with more goes without fine times. A minute on 256 busy CPUs has fewer. */
#define MAX_RECORDS 1500000

int time_log_add(void *context, void *record, size_t size UNUSED)
{
	const struct time_record *time = record;
	struct time_log *log = context;
	struct bucket_times *times = &log->undrained[time->set & 1];

	if (times->records.count + log->open.records.count < MAX_RECORDS)
		vec_push(&times->records, *time);
	else
		times->incomplete = true;
	return 0;
}

void time_log_drained(struct time_log *log, uint32_t set, const struct set_totals *totals)
{
	struct bucket_times *drained = &log->undrained[set];

	vec_reserve(&log->open.records, log->open.records.count + drained->records.count);
	vec_for_each(record, &drained->records)
		vec_push(&log->open.records, *record);
	log->open.incomplete |= drained->incomplete || totals->lacks_times;
	vec_free(&drained->records);
	drained->incomplete = false;
}

static bool is_stretch(const struct time_record *record)
{
	return record->type == TIME_OF_RUN || record->type == TIME_OF_TURN;
}

struct bucket_times time_log_close(struct time_log *log, int64_t end,
				   bool (*postpone)(void *context, const struct time_record *late,
						    bool is_part),
				   void *context)
{
	struct bucket_times closed = log->open;
	size_t kept = 0;

	log->open = (struct bucket_times){};
	vec_for_each(record, &closed.records) {
		struct time_record late = *record;
		bool is_part = !is_stretch(record) && (int64_t)record->since < end;

		if ((int64_t)record->until <= end ||
		    (is_part && record->sample.weight != record->until - record->since)) {
			closed.records.items[kept++] = *record;
			continue;
		}
		if (is_part) {
			late.since = end;
			late.sample.weight = late.until - end;
		}
		if (!is_stretch(record) && !postpone(context, &late, is_part)) {
			closed.records.items[kept++] = *record;
			continue;
		}
		vec_push(&log->open.records, late);
		if (is_part) {
			record->until = end;
			record->sample.weight -= late.sample.weight;
			closed.records.items[kept++] = *record;
		}
	}
	closed.records.count = kept;
	return closed;
}

static enum time_mark mark_of(const struct time_record *record)
{
	if (record->type == TIME_OF_THROTTLING)
		return MARK_THROTTLED;
	return record->type == TIME_OF_POLLING ? MARK_POLLING : MARK_NONE;
}

void bucket_times_fill(const struct bucket_times *times, const struct map *places, int64_t to_wall,
		       struct bucket *bucket)
{
	bucket->timed = !times->incomplete;
	vec_for_each(record, &times->records) {
		int64_t start = (int64_t)record->since + to_wall;
		int64_t length = (int64_t)(record->until - record->since);
		const struct map_entry *place;

		if (is_stretch(record))
			vec_push(&bucket->stretches,
				 { start, length, record->tid, record->type == TIME_OF_TURN,
				   (uint32_t)MIN(record->shorter.count, UINT32_MAX),
				   (int64_t)record->shorter.length });
		else if ((place = map_find(places, record->sample.key)) &&
			 kind_is_timed(bucket->rows.items[place->value >> 32].kind))
			vec_push(&bucket->rows.items[place->value >> 32].times,
				 { start, length, record->sample.weight, (uint32_t)place->value,
				   record->tid, mark_of(record) });
	}
}

void time_log_free(struct time_log *log)
{
	vec_free(&log->undrained[0].records);
	vec_free(&log->undrained[1].records);
	vec_free(&log->open.records);
}
