#include "profile/levels.h"

#include "profile/generations.h"

struct census {
	const struct source_request *request;
	struct map groups; /* those that have any of it */
};

static int note_census(void *context, const struct labels *labels, const struct kind *kind,
		       uint32_t *group, struct error *err)
{
	struct census *census = context;

	if (source_choose(census->request, labels, kind, group, err) < 0)
		return error_code(err->code);
	if (kind->census && *group != SOURCE_SKIP)
		map_insert(&census->groups, *group, NULL);
	return 0;
}

static int choose_as_one(void *context, const struct labels *labels, const struct kind *kind,
			 uint32_t *group, struct error *err)
{
	int code = source_choose(context, labels, kind, group, err);

	*group = *group == SOURCE_SKIP ? SOURCE_SKIP : 0;
	return code;
}

static void scale_cell(struct source_cell *cell, double factor)
{
	cell->total.weight *= factor;
	cell->long_weight = 0;
	vec_for_each(entry, &cell->entries)
		entry->weight *= factor;
}

static double per_second(int64_t time)
{
	return time > 0 ? 1 / to_seconds(time) : 0;
}

/* `whole` has a cell for each slice in which anything that was chosen has some. */
static void divide_by_time(const struct census *census, const struct source_result *whole,
			   struct source_result *result)
{
	AUTO_FREE int64_t *times = xcalloc(result->slices.count, sizeof(*times));
	const struct source_coverage *read = &whole->coverage;
	int64_t longest = read->range.to - read->range.from, time = 0;

	/* A store adds up the lengths of imports, even of those that are of one time. */
	if (census->request->step)
		longest = MIN(longest, MAX(census->request->step, read->step));
	vec_for_each(cell, &whole->cells) {
		times[cell->slice] = MIN(cell->active, longest);
		time += times[cell->slice];
	}
	result->total.weight = census->request->kind ? result->total.weight * per_second(time) :
						       result->total.weight - whole->total.weight;
	vec_for_each(cell, &result->cells)
		if (map_find(&census->groups, cell->group))
			scale_cell(cell, per_second(times[cell->slice]));
	vec_for_each(set, &result->sets)
		set->total.weight *= set->kind->census ? per_second(time) : 1;
	if (result->stacks)
		vec_for_each(node, &result->stacks->nodes)
			node->weight *= per_second(time);
}

static int read_census(struct source *source, const struct source_request *request,
		       struct source_result *result, struct error *err)
{
	struct census census = { .request = request };
	struct source_request asked = *request;
	AUTO(source_result) struct source_result whole = {};
	int code;

	asked.choose = note_census;
	asked.context = &census;
	code = source->read(source, &asked, result, err);
	if (code == 0 && census.groups.count) {
		asked.detail = SOURCE_TOTALS;
		asked.kind = KIND_RSS;
		asked.choose = choose_as_one;
		asked.context = (void *)request;
		code = source->read(source, &asked, &whole, err);
	}
	if (code == 0 && census.groups.count)
		divide_by_time(&census, &whole, result);
	map_free(&census.groups);
	return code;
}

/* The rows of one of the caller's groups that are in one generation. */
struct part {
	uint32_t group, generation;
	double cells; /* how many it has */
};

struct splitter {
	const struct source_request *request;
	struct generations *generations;
	struct map index;
	VEC(struct part) parts;
};

static int choose_part(void *context, const struct labels *labels, const struct kind *kind,
		       uint32_t *group, struct error *err)
{
	struct splitter *splitter = context;
	struct part part = {};
	struct map_entry *entry;
	bool added;

	if (source_choose(splitter->request, labels, kind, group, err) < 0)
		return error_code(err->code);
	if (*group == SOURCE_SKIP)
		return 0;
	part = (struct part){ *group,
			      .generation = generations_find(splitter->generations, labels) };
	entry = map_insert(&splitter->index, (uint64_t)part.group << 32 | part.generation, &added);
	if (added) {
		entry->value = splitter->parts.count;
		vec_push(&splitter->parts, part);
	}
	*group = (uint32_t)entry->value;
	return 0;
}

/* Sets all that is a mean over the whole window. */
static void weigh_window(struct splitter *splitter, struct source_result *result)
{
	vec_for_each(cell, &result->cells)
		splitter->parts.items[cell->group].cells++;
	if (result->stacks)
		vec_for_each(node, &result->stacks->nodes)
			node->weight = 0;
	result->total.weight = 0;
	vec_for_each(cell, &result->cells) {
		const struct part *part = &splitter->parts.items[cell->group];
		double factor = generations_share(splitter->generations, part->generation,
						  GENERATIONS_WINDOW) /
				part->cells;

		result->total.weight += cell->total.weight * factor;
		if (!result->stacks)
			continue;
		vec_for_each(entry, &cell->entries)
			profile_add(result->stacks, entry->node, entry->weight * factor, 0);
	}
	vec_for_each(set, &result->sets) {
		const struct part *part = &splitter->parts.items[set->group];

		set->total.weight *= generations_share(splitter->generations, part->generation,
						       GENERATIONS_WINDOW);
		set->group = part->group;
	}
}

static int compare_cells(const void *left, const void *right)
{
	const struct source_cell *a = left, *b = right;

	return COMPARE(a->group, b->group) ?: COMPARE(a->slice, b->slice);
}

static void join_cell(struct source_cell *into, struct source_cell *cell)
{
	into->total.weight += cell->total.weight;
	into->total.samples += cell->total.samples;
	into->events += cell->events;
	into->active += cell->active;
	vec_for_each(entry, &cell->entries)
		vec_push(&into->entries, *entry);
	vec_free(&cell->entries);
}

static void join_parts(const struct splitter *splitter, struct source_result *result)
{
	size_t kept = 0;

	vec_for_each(cell, &result->cells) {
		const struct part *part = &splitter->parts.items[cell->group];

		scale_cell(cell,
			   generations_share(splitter->generations, part->generation, cell->slice));
		cell->group = part->group;
		if (splitter->request->detail != SOURCE_ITEMIZED)
			vec_free(&cell->entries);
	}
	vec_sort(&result->cells, compare_cells);
	vec_for_each(cell, &result->cells) {
		if (kept && !compare_cells(&result->cells.items[kept - 1], cell))
			join_cell(&result->cells.items[kept - 1], cell);
		else
			result->cells.items[kept++] = *cell;
	}
	result->cells.count = kept;
	vec_for_each(cell, &result->cells)
		source_merge_entries(cell);
}

static int read_snapshots(struct source *source, const struct source_request *request,
			  struct source_result *result, struct error *err)
{
	AUTO(generations) struct generations generations = { source, .request = request };
	struct splitter splitter = { request, .generations = &generations };
	struct source_request asked = *request;
	int code = generations_survey(&generations, err);

	if (code <= 0)
		return code ?: source->read(source, request, result, err);
	asked.choose = choose_part;
	asked.context = &splitter;
	asked.label_names = generations.label_names.items;
	asked.detail = asked.detail == SOURCE_MERGED ? SOURCE_ITEMIZED : asked.detail;
	code = source->read(source, &asked, result, err);
	if (code == 0) {
		weigh_window(&splitter, result);
		join_parts(&splitter, result);
	}
	map_free(&splitter.index);
	vec_free(&splitter.parts);
	return code;
}

int levels_read(struct source *source, const struct source_request *request,
		struct source_result *result, struct error *err)
{
	const struct kind *kind = request->kind;

	if (request->detail == SOURCE_COVERAGE || request->detail == SOURCE_TIMED ||
	    (kind && !kind->level))
		return source->read(source, request, result, err);
	return (!kind || kind->census ? read_census : read_snapshots)(source, request, result, err);
}
