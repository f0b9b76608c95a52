#include "query/crowds.h"

#include "languages/layer.h"
#include "languages/task_rules.h"
#include "query/scan.h"
#include "query/series.h"

#define MOST_STEPS     100
#define SMALLEST_CROWD 8
/* Growth is steady if each of this many parts of its time has a fair share of it. */
#define PARTS	   4
#define FAIR_SHARE 0.125

typedef double by_step[MOST_STEPS + 1];

struct counted_crowd {
	struct crowd crowd;   /* its texts are borrowed */
	const double *active; /* its service's */
	by_step time;
};

struct census {
	struct scan scan;
	uint32_t *answerers;
	struct map readings; /* by node */
	struct map services; /* the length of the buckets that each is in, by step */
	struct map crowds;
};

struct count {
	double tasks;
	int64_t time;
};

/* The block of a key, which starts as zeroes. */
static void *block_of(struct map *map, uint64_t key, size_t size, bool *added)
{
	struct map_entry *entry = map_insert(map, key, added);

	if (*added)
		entry->pointer = xcalloc(1, size);
	return entry->pointer;
}

static void blocks_free(struct map *map)
{
	map_for_each(entry, map)
		free(entry->pointer);
	map_free(map);
}

static void census_free(struct census *census)
{
	scan_free(&census->scan);
	free(census->answerers);
	blocks_free(&census->readings);
	blocks_free(&census->services);
	blocks_free(&census->crowds);
}
DEFINE_AUTO_VALUE(census, census_free);

static const struct task_reading *reading_of(struct census *census, uint32_t node)
{
	bool added;
	struct task_reading *reading = block_of(&census->readings, node, sizeof(*reading), &added);

	if (added)
		*reading = read_task_stack(census->scan.result.stacks, node);
	return reading;
}

/* These tasks multiply as clients connect, or as a library's pool fills. */
static bool keeps_connection(const struct task_reading *reading)
{
	return !reading->has_own_code || reading->wait == ON_NOTHING || reading->wait == ON_READ;
}

static void count_cell(struct census *census, const struct source_cell *cell)
{
	const struct labels *labels = &census->scan.groups.items[cell->group].labels;
	const char *service = labels_get(labels, "service");
	enum wait_cause wait = wait_cause_named(labels_get(labels, "wait"));
	bool added, is_filtered = frame_filter_is_set(&census->scan.query->filter);
	double *active =
		block_of(&census->services, hash_string(service, 0), sizeof(by_step), &added);

	active[cell->slice] = MAX(active[cell->slice], (double)cell->active);
	vec_for_each(entry, &cell->entries) {
		const struct task_reading *reading = reading_of(census, entry->node);
		struct counted_crowd *counted;
		const char *function;

		if (entry->node == PROFILE_ROOT || wait == WAIT_RUNQUEUE ||
		    (is_filtered && !census->scan.marks.kept[entry->node]) ||
		    (wait == WAIT_IDLE && keeps_connection(reading)))
			continue;
		function = profile_node_frame(census->scan.result.stacks,
					      census->answerers[entry->node])
				   ->name;
		counted = block_of(&census->crowds,
				   hash_string(service, hash_string(function, reading->wait)),
				   sizeof(*counted), &added);
		if (added)
			counted->crowd =
				(struct crowd){ (char *)service, (char *)function, .wait = wait };
		if (wait != WAIT_IDLE)
			counted->crowd.wait = wait;
		counted->crowd.was_idle |= wait == WAIT_IDLE;
		counted->crowd.time += entry->weight;
		counted->active = active;
		counted->time[cell->slice] += entry->weight;
	}
}

/* How many tasks there were in each step that has their service. Returns the number of those. */
static size_t list_counts(const struct scan *scan, const struct counted_crowd *counted,
			  struct count *counts)
{
	bool has_ended = false;
	size_t count = 0;

	for (size_t step = 0; step < scan->result.slices.count; step++) {
		if (counted->active[step] > 0) {
			counts[count++] =
				(struct count){ counted->time[step] / counted->active[step],
						(int64_t)step * scan->step };
			has_ended = false;
		} else {
			has_ended |= scan->result.slices.items[step] > 0;
		}
	}
	/* A service that has ended was there for only a part of its last bucket. */
	return count -
	       (has_ended && count > 1 && counts[count - 1].tasks < counts[count - 2].tasks);
}

/* Where the last rise began: at the latest low point since the number last halved. */
static size_t start_of_rise(const struct count *counts, size_t count)
{
	double highest = 0;
	size_t start = 0;

	for (size_t i = 0; i < count; i++) {
		if (counts[i].tasks < highest / 2 || counts[i].tasks <= counts[start].tasks) {
			start = i;
			highest = 0;
		}
		highest = MAX(highest, counts[i].tasks);
	}
	return start;
}

/* A pool that has filled, or a load that has stepped up, has all of its growth in one part. */
static bool grows_steadily(const struct count *counts, size_t count)
{
	double means[PARTS] = {};

	if (count < PARTS)
		return false;
	for (size_t part = 0; part < PARTS; part++) {
		size_t from = part * count / PARTS, to = (part + 1) * count / PARTS;

		for (size_t i = from; i < to; i++)
			means[part] += counts[i].tasks / (double)(to - from);
	}
	for (size_t part = 1; part < PARTS; part++)
		if (means[part] - means[part - 1] < FAIR_SHARE * (means[PARTS - 1] - means[0]))
			return false;
	return counts[count - 1].tasks >= 1.5 * counts[0].tasks;
}

static void add_crowd(const struct scan *scan, const struct counted_crowd *counted,
		      crowd_vec *crowds)
{
	struct count counts[MOST_STEPS + 1];
	size_t count = list_counts(scan, counted, counts), start = start_of_rise(counts, count);
	struct crowd crowd = counted->crowd;

	if (!count || counts[count - 1].tasks < SMALLEST_CROWD)
		return;
	crowd.service = xstrdup(crowd.service);
	crowd.function = xstrdup(crowd.function);
	crowd.tasks = counts[count - 1].tasks;
	if (grows_steadily(counts + start, count - start)) {
		crowd.growing_for = counts[count - 1].time - counts[start].time;
		crowd.tasks_before = counts[start].tasks;
	}
	vec_push(crowds, crowd);
}

int query_crowds(struct source *source, const struct query *query, crowd_vec *ret,
		 struct error *err)
{
	static char *groups[] = { "service", "wait" };
	struct query parked = { .kind = KIND_AWAIT,
				.window = query->window,
				.selector = query->selector,
				.filter = query->filter,
				.group_by = { groups, .count = ARRAY_SIZE(groups) },
				.budget = query->budget };
	int64_t step = round_step((query->window.to - query->window.from) / MOST_STEPS + 1);
	AUTO(census) struct census census = { .scan = { .query = &parked,
							.window = query->window,
							.detail = SOURCE_ITEMIZED,
							.step = step } };

	if (scan_run(source, &census.scan, err) < 0)
		return error_code(err->code);
	census.answerers = profile_answerers(census.scan.result.stacks, NULL);
	vec_for_each(cell, &census.scan.result.cells)
		count_cell(&census, cell);
	map_for_each(entry, &census.crowds)
		add_crowd(&census.scan, entry->pointer, ret);
	return 0;
}

void crowds_free(crowd_vec *crowds)
{
	vec_for_each(crowd, crowds) {
		free(crowd->service);
		free(crowd->function);
	}
	vec_free(crowds);
}
