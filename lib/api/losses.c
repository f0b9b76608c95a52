#include "api/losses.h"

#include "base/text.h"
#include "base/units.h"

#define WAITS_PREFIX "offcpu_"
#define TASKS_PREFIX "await_"

#define GIVE_CPU \
	"Give smolderd more CPU, check that it was not stopped or frozen, or lower --frequency."
#define RAISE_CAP	     "Raise --max-size, or lower --retention or --frequency."
#define RAISE_CAP_FOR_PUSHES "Raise --max-size, or push less often or fewer types."

static const struct loss_cause_text {
	const char *cause, *unit, *meaning, *remedy;
} causes[] = {
	{ "ring_full", "samples",
	  "New stacks came faster than the collector took them from the kernel.", GIVE_CPU },
	{ "map_full", "samples",
	  "The kernel's table of counts filled up before the collector could empty it.", GIVE_CPU },
	{ "too_many_stacks", "samples", "A bucket had more distinct stacks than it may hold.",
	  "Shorten --bucket, lower --frequency, or profile less with --cgroup." },
	{ "queue_full", "samples", "The server did not take a bucket from the collector in time.",
	  "Give smolderd more CPU, and check that it was not stopped or frozen." },
	{ "untracked_threads", "threads",
	  "The kernel had no memory to follow a thread, so some of its time is missing.",
	  "Free some memory on the host, or raise smolderd's memory limit." },
	{ "events_lost", "events",
	  "Processes died faster than the collector took note of them, so some crashes or OOM "
	  "kills may be missing.",
	  GIVE_CPU },
	{ LOSS_PAUSED, "seconds",
	  "The collector was held up. Its samples are kept, but spread evenly over that time.",
	  "Give smolderd more CPU, and check that it was not stopped or frozen." },
	{ "store_failed", "buckets", "They could not be written to the store, and were dropped.",
	  "Free some disk space, or mend the fault that the log names." },
	{ LOSS_DAMAGED, "records",
	  "Their checksums are wrong. Queries read finer data in their place, or leave them out.",
	  "Check the disk and the kernel's log. A backup may still have them." },
	{ "not_shipped", "records", "They were damaged, so the fleet did not get them.",
	  "Check the disk and the kernel's log." },
	{ "evicted_history", "seconds",
	  "The size cap deleted the oldest collected data before its retention was over.",
	  RAISE_CAP },
	{ "evicted_detail", "rollups",
	  "The size cap deleted collected data that was finer than these. Their totals remain.",
	  RAISE_CAP },
	{ "evicted_imports", "imports",
	  "The size cap deleted the oldest imports before their retention was over.",
	  "Raise --max-size, or delete the imports that are not needed." },
	{ "evicted_import_detail", "rollups",
	  "The size cap left only these hourly or daily sums of some imports.",
	  "Raise --max-size, or delete the imports that are not needed." },
	{ "evicted_captures", "captures",
	  "The size cap deleted the oldest captures before their retention was over.",
	  "Raise --max-size, or download the captures that you want to keep." },
	{ "evicted_pushes", "records",
	  "The size cap deleted the oldest pushed or scraped profiles before their retention was "
	  "over.",
	  RAISE_CAP_FOR_PUSHES },
	{ "evicted_push_detail", "rollups",
	  "The size cap left only these sums of some pushed or scraped profiles.",
	  RAISE_CAP_FOR_PUSHES },
	{ "pushes_not_stored", "pushes",
	  "They could not be written to the store, and were dropped.",
	  "Raise --max-size, or mend the fault that the log names." },
};

static const struct loss_cause_text *find_cause(const char *cause)
{
	static const struct loss_cause_text unknown = { "", "samples", "They were not stored.",
							"See the daemon's log." };

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (text_equal(causes[i].cause, cause))
			return &causes[i];
	return &unknown;
}

void loss_write(struct json_writer *json, const char *cause, uint64_t count)
{
	const char *of_waits = text_after(cause, WAITS_PREFIX);
	const char *of_tasks = text_after(cause, TASKS_PREFIX);
	const struct loss_cause_text *text = find_cause(of_waits ?: of_tasks ?: cause);
	const char *missing = of_waits ? "Some off-CPU time is missing. " :
			      of_tasks ? "Some time of parked tasks is missing. " :
					 "";
	AUTO_FREE char *meaning = xasprintf("%s%s", missing, text->meaning);

	if (!count)
		return;
	jw_object(json, NULL);
	jw_string(json, "cause", cause);
	jw_int(json, "count", (int64_t)count);
	jw_string(json, "unit", text->unit);
	jw_string(json, "meaning", meaning);
	jw_string(json, "remedy", text->remedy);
	jw_end_object(json);
}

static const struct {
	const char *cause, *what;
} evictions[EVICTION_SORTS] = {
	[EVICTED_HISTORY] = { "evicted_history", "collected data" },
	[EVICTED_DETAIL] = { "evicted_detail", "the finer tiers of collected data" },
	[EVICTED_IMPORTS] = { "evicted_imports", "imports" },
	[EVICTED_IMPORT_DETAIL] = { "evicted_import_detail", "the finer tiers of imports" },
	[EVICTED_CAPTURES] = { "evicted_captures", "captures" },
	[EVICTED_PUSHES] = { "evicted_pushes", "pushed profiles" },
	[EVICTED_PUSH_DETAIL] = { "evicted_push_detail", "the finer tiers of pushed profiles" },
};

const char *eviction_cause(enum eviction_sort sort)
{
	return evictions[sort].cause;
}

char *eviction_describe(enum eviction_sort sort, const struct eviction *eviction)
{
	return xasprintf("the store reached its size cap, and evicted %s up to %s; "
			 "raise --max-size to keep more",
			 evictions[sort].what,
			 format_time(time_floor(eviction->until, SECOND)).text);
}

void losses_write_store(struct json_writer *json, const struct store_status *status)
{
	loss_write(json, LOSS_DAMAGED, status->damaged_records);
	for (enum eviction_sort sort = 0; sort < EVICTION_SORTS; sort++)
		loss_write(json, eviction_cause(sort), status->evictions[sort].count);
}
