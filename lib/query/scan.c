#include "query/scan.h"

#include <math.h>

#include "base/text.h"
#include "languages/layer.h"

static bool is_hidden_idle(const struct query *query, const struct labels *labels)
{
	return query->hide_idle && text_equal(labels_get(labels, "wait"), "idle") &&
	       !selector_mentions(&query->selector, "wait");
}

static uint32_t find_lot(struct scan *scan, const struct labels *labels)
{
	uint64_t key = hash_string(labels_get(labels, scan->label), 0);
	bool added;
	struct map_entry *entry = map_insert(&scan->group_index, key, &added);

	if (added)
		entry->value = (scan->group_index.count - 1) % scan->lots;
	if (scan->runqueue_apart && text_equal(labels_get(labels, "wait"), "runqueue"))
		return (uint32_t)entry->value + scan->lots;
	return (uint32_t)entry->value;
}

static const char *own_value(const struct labels *labels, const char *name)
{
	return text_equal(name, LABEL_OWN) || labels_is_own(labels, name) ?
		       labels_get(labels, name) :
		       "";
}

static uint32_t find_group(struct scan *scan, const struct labels *labels, const struct kind *kind)
{
	struct scan_group group = { .kind = scan->by_kind ? kind : NULL };
	uint64_t key = (uintptr_t)group.kind;
	struct map_entry *entry;
	bool added;

	vec_for_each(name, &scan->grouped)
		key = hash_string(labels_get(labels, *name), key);
	for (const char *const *name = scan->own_labels; name && *name; name++)
		key = hash_string(own_value(labels, *name), key);
	entry = map_insert(&scan->group_index, key, &added);
	if (added) {
		for (const char *const *name = scan->own_labels; name && *name; name++)
			labels_set(&group.labels, *name, own_value(labels, *name));
		vec_for_each(name, &scan->grouped)
			labels_set(&group.labels, *name, labels_get(labels, *name));
		entry->value = scan->groups.count;
		vec_push(&scan->groups, group);
	}
	return (uint32_t)entry->value;
}

static int choose(void *context, const struct labels *labels, const struct kind *kind,
		  uint32_t *group, struct error *err)
{
	struct scan *scan = context;
	int chosen = selector_matches(&scan->query->selector, labels, scan->query->budget, err);

	*group = SOURCE_SKIP;
	if (chosen <= 0)
		return chosen;
	if (is_hidden_idle(scan->query, labels))
		scan->met_idle = true;
	else
		*group = scan->lots ? find_lot(scan, labels) : find_group(scan, labels, kind);
	return 0;
}

static int choose_idle(void *context, const struct labels *labels, UNUSED const struct kind *kind,
		       uint32_t *group, struct error *err)
{
	const struct query *query = ((const struct scan *)context)->query;
	int chosen = is_hidden_idle(query, labels) ?
			     selector_matches(&query->selector, labels, query->budget, err) :
			     0;

	*group = chosen > 0 ? 0 : SOURCE_SKIP;
	return MIN(chosen, 0);
}

/* A read of its own, so that the stacks of idle threads, often the most, are never decoded. */
static int measure_idle(struct source *source, struct source_request request, struct scan *scan,
			struct error *err)
{
	AUTO(source_result) struct source_result idle = {};

	request.detail = SOURCE_TOTALS;
	request.step = 0;
	request.choose = choose_idle;
	if (source_read(source, &request, &idle, err) < 0)
		return error_code(err->code);
	scan->idle_hidden = idle.total.weight;
	/* In a moment, idle waits may be all that shows how coarsely the others were sampled. */
	if (scan->window.to - scan->window.from < idle.coverage.step)
		scan->result.coverage.period =
			MAX(scan->result.coverage.period, idle.coverage.period);
	return 0;
}

static int advise(struct error *err)
{
	if ((err->code == -ETIME || err->code == -ENOMEM) && !err->hint[0])
		return error_hint(err, "ask for a shorter window, or choose less with 'match'");
	return error_code(err->code);
}

static void list_grouped(struct scan *scan)
{
	vec_for_each(name, &scan->query->group_by)
		vec_push(&scan->grouped, *name);
	if (scan->by_kind)
		vec_push(&scan->grouped, "wait");
	if (scan->by_build) {
		vec_push(&scan->grouped, "service");
		vec_push(&scan->grouped, "release");
	}
}

int scan_run(struct source *source, struct scan *scan, struct error *err)
{
	const struct query *query = scan->query;
	AUTO_FREE VEC(const char *) names = {};
	struct source_request request = { .detail = scan->detail,
					  .kind = query->kind,
					  .window = scan->window,
					  .step = scan->step,
					  .taken_until = MAX(scan->taken_until, query->taken_until),
					  .except = query->except,
					  .cut = scan->slicing ? scan->window : query->window,
					  .slicing = scan->slicing,
					  .choose = choose,
					  .context = scan,
					  .budget = query->budget,
					  .count_events = query->count_events,
					  .lines = query->lines };

	vec_for_each(matcher, &query->selector.matchers)
		vec_push(&names, matcher->name);
	list_grouped(scan);
	vec_for_each(name, &scan->grouped)
		vec_push(&names, *name);
	for (const char *const *name = scan->own_labels; name && *name; name++)
		vec_push(&names, *name);
	if (scan->label)
		vec_push(&names, scan->label);
	if ((query->hide_idle || scan->runqueue_apart) && kind_has_waits(query->kind))
		vec_push(&names, "wait");
	vec_push(&names, NULL);
	request.label_names = names.items;
	if (source_read(source, &request, &scan->result, err) < 0 ||
	    (scan->met_idle && scan->detail != SOURCE_COVERAGE &&
	     measure_idle(source, request, scan, err) < 0))
		return advise(err);
	if (scan->detail < SOURCE_MERGED)
		return 0;
	if (!scan->result.stacks)
		scan->result.stacks = profile_new(kind_weight_unit(query->kind));
	if (code_rules_apply(&query->filter.rules, scan->result.stacks, query->budget, err) < 0)
		return error_code(err->code);
	scan->interpreted = profile_is_interpreted(scan->result.stacks);
	return frame_filter_mark(&query->filter, scan->result.stacks, query->budget, &scan->marks,
				 err);
}

struct profile_sum scan_cell_total(const struct scan *scan, const struct source_cell *cell)
{
	struct profile_sum total = {};

	if (!frame_filter_is_set(&scan->query->filter))
		return cell->total;
	vec_for_each(entry, &cell->entries) {
		if (scan->marks.kept[entry->node]) {
			total.weight += entry->weight;
			total.samples += entry->samples;
		}
	}
	return total;
}

double scan_cell_events(const struct scan *scan, const struct source_cell *cell)
{
	if (scan->query->count_events)
		return (double)scan_cell_total(scan, cell).samples;
	return frame_filter_is_set(&scan->query->filter) ? NAN : (double)cell->events;
}

void scan_take_extent(struct scan *scan, struct profile_sum total, struct query_extent *extent)
{
	*extent = (struct query_extent){ scan->result.coverage, total, scan->idle_hidden,
					 .interpreted = scan->interpreted };
	vec_for_each(cell, &scan->result.cells)
		extent->events += scan_cell_events(scan, cell);
	scan->result.coverage = (struct source_coverage){};
}

void scan_add_value(const struct labels *labels, const char *name, struct buf *out)
{
	const char *value = labels_get(labels, name);

	if (*value)
		buf_add_text(out, value);
	else
		buf_printf(out, "[no %s]", name);
}

void scan_free(struct scan *scan)
{
	vec_for_each(group, &scan->groups)
		labels_free(&group->labels);
	vec_free(&scan->groups);
	vec_free(&scan->grouped);
	map_free(&scan->group_index);
	filter_marks_free(&scan->marks);
	source_result_free(&scan->result);
}
