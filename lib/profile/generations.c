#include "profile/generations.h"

/* Lives are measured in steps, of which a window has up to this many. */
#define MAX_STEPS 600
/* Slices in which a generation begins or ends are measured one by one, up to this many. */
#define MAX_CHANGES 48

static const char *const generation_labels[] = { "service",   "release",  "pid",	"pod",
						 "container", "hostname", "same_labels" };

struct life {
	uint32_t generation;
	uint64_t service;
	struct window span;
	int64_t first_length, last_length; /* of its snapshots, at each end */
	int64_t longest_gap;		   /* between two of them */
};

typedef VEC(struct life) life_vec;

uint32_t generations_find(struct generations *generations, const struct labels *labels)
{
	uint64_t key = 0;
	struct map_entry *entry;
	bool added;

	for (size_t i = 0; i < ARRAY_SIZE(generation_labels); i++)
		key = hash_string(labels_get(labels, generation_labels[i]), key);
	entry = map_insert(&generations->index, key, &added);
	if (added) {
		entry->value = generations->services.count;
		vec_push(&generations->services, hash_string(labels_get(labels, "service"), 0));
	}
	return (uint32_t)entry->value;
}

static int choose_generation(void *context, const struct labels *labels, const struct kind *kind,
			     uint32_t *group, struct error *err)
{
	struct generations *generations = context;

	if (source_choose(generations->request, labels, kind, group, err) < 0)
		return error_code(err->code);
	if (*group != SOURCE_SKIP)
		*group = generations_find(generations, labels);
	return 0;
}

static int read_totals(struct generations *generations, struct window window, int64_t step,
		       int64_t taken_until, struct source_result *result, struct error *err)
{
	const struct source_request *request = generations->request;
	struct source_request asked = { SOURCE_TOTALS,
					request->kind,
					window,
					step,
					choose_generation,
					generations,
					generations->label_names.items,
					request->budget,
					.taken_until = taken_until,
					.except = request->except };

	return generations->source->read(generations->source, &asked, result, err);
}

/* These are the steps that rollups can serve. */
static int64_t measuring_step(int64_t length)
{
	static const int64_t steps[] = { SECOND, 10 * SECOND, MINUTE, 5 * MINUTE, HOUR };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		if (length / steps[i] <= MAX_STEPS)
			return steps[i];
	return howmany(length / MAX_STEPS, DAY) * DAY;
}

/* One that is in only a part of its first step, and then goes on, is in the last part. */
static void find_lives(const struct generations *generations, const struct source_result *result,
		       int64_t from, int64_t step, life_vec *lives)
{
	vec_for_each(cell, &result->cells) {
		int64_t start = from + cell->slice * step;
		int64_t length = MIN(cell->active, MAX(step, 5 * MINUTE));
		struct life *life = lives->count ? &vec_last(lives) : NULL;

		if (!life || life->generation != cell->group)
			life = vec_push(lives,
					{ cell->group, generations->services.items[cell->group],
					  .span.from = start, .first_length = length });
		else if (life->span.to - life->span.from < step)
			life->span.from += step - life->first_length;
		if (life->span.to)
			life->longest_gap = MAX(life->longest_gap, start - life->span.to);
		life->span.to = start + length;
		life->last_length = length;
	}
}

static int compare_lives(const void *left, const void *right)
{
	const struct life *a = left, *b = right;

	return COMPARE(a->service, b->service) ?: COMPARE(a->span.from, b->span.from);
}

/* Processes that run side by side report at different moments. So one that is within a snapshot of
 * the start or the end of its service's time lived until then, unless another took its place. */
static void extend_to_edges(struct life *lives, size_t count, int64_t step)
{
	struct window all = { lives[0].span.from, 0 };
	int64_t last_start = lives[count - 1].span.from, first_end = INT64_MAX;

	for (size_t i = 0; i < count; i++) {
		all.to = MAX(all.to, lives[i].span.to);
		first_end = MIN(first_end, lives[i].span.to);
	}
	for (struct life *life = lives; life < lives + count; life++) {
		struct window span = life->span;
		int64_t slack = life->longest_gap + step;

		if (span.from - all.from <= life->first_length + slack &&
		    first_end > span.from + step)
			life->span.from = all.from;
		if (all.to - span.to <= life->last_length + slack && last_start < span.to - step)
			life->span.to = all.to;
	}
}

static uint64_t share_key(uint32_t generation, uint32_t slice)
{
	return (uint64_t)slice << 32 | generation;
}

static void share_out(struct generations *generations, struct life *lives, size_t count,
		      uint32_t slice)
{
	int64_t time = 0, until = 0;

	qsort(lives, count, sizeof(*lives), compare_lives);
	for (size_t i = 0; i < count; i++) {
		time += MAX(lives[i].span.to - MAX(lives[i].span.from, until), 0);
		until = MAX(until, lives[i].span.to);
	}
	for (struct life *life = lives; life < lives + count; life++) {
		if (life->span.to - life->span.from >= time)
			continue;
		map_insert(&generations->share_index, share_key(life->generation, slice), NULL)
			->value = generations->shares.count;
		vec_push(&generations->shares,
			 (double)(life->span.to - life->span.from) / (double)time);
	}
}

/* Notes the shares of a window under `slice`. */
static int measure(struct generations *generations, struct window window, int64_t taken_until,
		   uint32_t slice, struct error *err)
{
	AUTO_FREE life_vec lives = {};
	int64_t step = measuring_step(window.to - window.from);
	AUTO(source_result) struct source_result result = {};

	if (window.from % step && step > MINUTE)
		taken_until = MAX(taken_until, window.from);
	window.from = step > MINUTE ? time_floor(window.from, step) : window.from;
	if (read_totals(generations, window, step, taken_until, &result, err) < 0)
		return error_code(err->code);
	find_lives(generations, &result, window.from, step, &lives);
	vec_sort(&lives, compare_lives);
	for (size_t first = 0, end = 0; first < lives.count; first = end) {
		while (end < lives.count && lives.items[end].service == lives.items[first].service)
			end++;
		extend_to_edges(lives.items + first, end - first, step);
		share_out(generations, lives.items + first, end - first, slice);
	}
	return 0;
}

static bool has_rivals(const struct generations *generations)
{
	AUTO(map) struct map services = {};

	vec_for_each(service, &generations->services)
		map_insert(&services, *service, NULL);
	return services.count < generations->services.count;
}

/* Only a slice in which one generation begins and another ends can hold both. */
static int measure_changes(struct generations *generations, const struct source_result *result,
			   struct error *err)
{
	const struct source_request *request = generations->request;
	const struct source_cell *cells = result->cells.items;
	AUTO_FREE bool *begins = xcalloc(result->slices.count, sizeof(*begins));
	AUTO_FREE bool *ends = xcalloc(result->slices.count, sizeof(*ends));
	size_t left = MAX_CHANGES;

	for (size_t i = 0; i < result->cells.count; i++) {
		begins[cells[i].slice] |= !i || cells[i - 1].group != cells[i].group;
		ends[cells[i].slice] |=
			i + 1 == result->cells.count || cells[i + 1].group != cells[i].group;
	}
	for (uint32_t slice = result->slices.count; slice-- > 0 && left;) {
		int64_t from = request->window.from + slice * request->step;

		if (!begins[slice] || !ends[slice])
			continue;
		left--;
		if (measure(generations,
			    (struct window){ from, MIN(from + request->step, request->window.to) },
			    slice ? from : request->taken_until, slice, err) < 0)
			return error_code(err->code);
	}
	return 0;
}

int generations_survey(struct generations *generations, struct error *err)
{
	const struct source_request *request = generations->request;
	AUTO(source_result) struct source_result result = {};

	for (const char *const *name = request->label_names; name && *name; name++)
		vec_push(&generations->label_names, *name);
	for (size_t i = 0; i < ARRAY_SIZE(generation_labels); i++)
		vec_push(&generations->label_names, generation_labels[i]);
	vec_push(&generations->label_names, NULL);
	if (read_totals(generations, request->window, request->step, request->taken_until, &result,
			err) < 0)
		return error_code(err->code);
	if (!result.cells.count || !has_rivals(generations))
		return 0;
	if (measure(generations,
		    (struct window){ MAX(request->window.from, result.coverage.range.from),
				     MIN(request->window.to, result.coverage.range.to) },
		    request->taken_until, GENERATIONS_WINDOW, err) < 0 ||
	    (result.slices.count > 1 && measure_changes(generations, &result, err) < 0))
		return error_code(err->code);
	generations->is_sliced = result.slices.count > 1;
	return generations->shares.count > 0;
}

double generations_share(const struct generations *generations, uint32_t generation, uint32_t slice)
{
	const struct map_entry *entry = map_find(
		&generations->share_index,
		share_key(generation, generations->is_sliced ? slice : GENERATIONS_WINDOW));

	return entry ? generations->shares.items[entry->value] : 1;
}

void generations_free(struct generations *generations)
{
	vec_free(&generations->label_names);
	vec_free(&generations->services);
	vec_free(&generations->shares);
	map_free(&generations->index);
	map_free(&generations->share_index);
}
