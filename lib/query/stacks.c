#include "query/stacks.h"

#include "base/text.h"
#include "query/functions.h"
#include "query/labels.h"
#include "query/scan.h"

static uint32_t add_own_label_frame(struct profile *profile, uint32_t node,
				    const struct labels *labels, const char *spelt)
{
	struct frame frame = {
		.name = labels_get(labels, label_name_of(spelt, strlen(spelt)).text),
		.module = spelt,
		.kind = FRAME_LABEL,
	};

	return *frame.name ? profile_child(profile, node, profile_frame(profile, &frame)) : node;
}

static uint32_t add_own_label_frames(struct profile *profile, const struct labels *labels)
{
	AUTO_FREE char *listed = xstrdup(labels_get(labels, LABEL_OWN));
	uint32_t node = PROFILE_ROOT;
	char *rest = listed;

	for (const char *spelt; (spelt = strsep(&rest, ","));)
		node = add_own_label_frame(profile, node, labels, spelt);
	return node;
}

static uint32_t add_label_frames(struct profile *profile, const struct query *query,
				 const struct labels *labels)
{
	AUTO(buf) struct buf text = {};
	uint32_t node = add_own_label_frames(profile, labels);

	/* Without it, an import could not tell idle threads from those that keep somebody waiting.
	 */
	if (query->detailed && !labels_is_own(labels, "wait"))
		node = add_own_label_frame(profile, node, labels, "wait");
	vec_for_each(name, &query->group_by) {
		text.size = 0;
		scan_add_value(labels, *name, &text);
		node = profile_child(
			profile, node,
			profile_frame_named(profile, text.data, text.size, FRAME_LABEL));
	}
	return node;
}

static enum wait_cause cause_of(const struct scan_group *group)
{
	if (!group->kind)
		return WAIT_NONE;
	for (enum wait_cause cause = WAIT_RUNQUEUE; cause < WAIT_CAUSE_COUNT; cause++)
		if (text_equal(labels_get(&group->labels, "wait"), wait_cause_name(cause)))
			return cause;
	return group->kind->waiting ? WAIT_OTHER : WAIT_NONE;
}

/* `build` is the index of the cell's, if the query asks for lines. */
static int add_cell(const struct scan *scan, const struct source_cell *cell, uint32_t build,
		    struct filter_copier *copier, struct query_profile *answer, struct error *err)
{
	const struct scan_group *group = &scan->groups.items[cell->group];
	struct stack_part part = { .build = build, .wait = cause_of(group) };
	uint32_t beneath = PROFILE_NONE;
	size_t held;

	vec_for_each(entry, &cell->entries) {
		if (!scan->marks.kept[entry->node])
			continue;
		if (beneath == PROFILE_NONE)
			beneath = add_label_frames(answer->profile, scan->query, &group->labels);
		part.node = filter_copy_stack(copier, beneath, entry->node);
		part.weight = entry->weight;
		profile_add(answer->profile, part.node, entry->weight, entry->samples);
		if (part.wait || scan->query->lines)
			vec_push(&answer->parts, part);
	}
	held = profile_bytes(scan->result.stacks) + profile_bytes(answer->profile);
	if (budget_check(scan->query->budget, held + vec_bytes(&answer->parts), err) < 0)
		return error_hint(err, "group by fewer labels, or choose less with 'match'");
	return 0;
}

/* `builds` has each group's build, or is NULL to add every cell. */
static int add_cells(const struct scan *scan, const uint32_t *builds, uint32_t build,
		     struct filter_copier *copier, struct query_profile *answer, struct error *err)
{
	vec_for_each(cell, &scan->result.cells)
		if ((!builds || builds[cell->group] == build) &&
		    add_cell(scan, cell, build, copier, answer, err) < 0)
			return error_code(err->code);
	return 0;
}

/* Adds one service's builds, newest first. A function keeps its lines in the first that has it. */
static int add_rival_builds(const struct scan *scan, const uint32_t *builds, uint32_t first,
			    uint32_t end, struct query_profile *answer, struct error *err)
{
	const struct profile *stacks = scan->result.stacks;
	AUTO_FREE uint32_t *functions = functions_by_frame(stacks);
	AUTO_FREE bool *seen = xcalloc(stacks->frames.count + 1, sizeof(*seen));

	for (uint32_t build = first; build < end; build++) {
		AUTO(filter_copier) struct filter_copier copier =
			filter_copier_make(&scan->marks, stacks, answer->profile, seen);

		if (add_cells(scan, builds, build, &copier, answer, err) < 0)
			return error_code(err->code);
		for (uint32_t i = 0; i < stacks->frames.count; i++)
			if (functions[i] != PROFILE_NONE && filter_copier_has_shown(&copier, i))
				seen[functions[i]] = true;
		for (uint32_t i = 0; i < stacks->frames.count; i++)
			seen[i] = functions[i] != PROFILE_NONE && seen[functions[i]];
	}
	return 0;
}

static int assemble(struct source *source, const struct scan *scan, struct query_profile *answer,
		    struct error *err)
{
	AUTO_FREE uint32_t *builds = xcalloc(scan->groups.count + 1, sizeof(*builds));
	AUTO(filter_copier) struct filter_copier copier = {};

	answer->profile = profile_new(scan->result.stacks->unit);
	copier = filter_copier_make(&scan->marks, scan->result.stacks, answer->profile, NULL);
	if (!scan->query->lines)
		return add_cells(scan, NULL, 0, &copier, answer, err);
	vec_for_each(cell, &scan->result.cells)
		builds_add(&answer->builds, &scan->groups.items[cell->group].labels);
	if (builds_sort(&answer->builds, source, err) < 0)
		return error_code(err->code);
	vec_for_each(cell, &scan->result.cells)
		builds[cell->group] =
			builds_find(&answer->builds, &scan->groups.items[cell->group].labels);
	for (uint32_t first = 0, end; first < answer->builds.list.count; first = end) {
		end = builds_end_of_service(&answer->builds, first);
		if (end == first + 1 ? add_cells(scan, builds, first, &copier, answer, err) < 0 :
				       add_rival_builds(scan, builds, first, end, answer, err) < 0)
			return error_code(err->code);
	}
	return 0;
}

/* A fleet is asked for labels by name, so the names of the own ones are read first. */
static int find_own_labels(struct source *source, const struct query *query, struct labels *names,
			   struct error *err)
{
	AUTO(query_labels) struct query_labels lists = {};

	if (query_labels(source, query, LABEL_OWN, &lists, err) < 0)
		return error_code(err->code);
	vec_for_each(list, &lists.list) {
		labels_set(names, LABEL_OWN, "named");
		for (char *rest = list->text, *spelt; (spelt = strsep(&rest, ","));)
			labels_set(names, label_name_of(spelt, strlen(spelt)).text, "named");
	}
	return 0;
}

int query_profile(struct source *source, const struct query *query, bool with_waiting,
		  struct query_profile *ret, struct error *err)
{
	AUTO(scan) struct scan scan = { .query = query,
					.window = query->window,
					.by_kind = (with_waiting || query->detailed) &&
						   kind_has_waits(query->kind) };
	AUTO(labels) struct labels own = {};
	AUTO_FREE VEC(const char *) own_names = {};
	bool plain;

	if (query->detailed && find_own_labels(source, query, &own, err) < 0)
		return error_code(err->code);
	vec_for_each(pair, &own.pairs)
		vec_push(&own_names, pair->name);
	vec_push(&own_names, NULL);
	scan.own_labels = own_names.items;
	scan.by_build = query->lines;
	plain = !scan.by_kind && !query->group_by.count && !own.pairs.count && !query->lines &&
		!frame_filter_reshapes(&query->filter);
	scan.detail = plain ? SOURCE_MERGED : SOURCE_ITEMIZED;
	if (scan_run(source, &scan, err) < 0 || (!plain && assemble(source, &scan, ret, err) < 0))
		return error_code(err->code);
	if (plain)
		ret->profile = MOVE(scan.result.stacks);
	scan_take_extent(&scan, profile_total(ret->profile), &ret->extent);
	return 0;
}

void query_profile_free(struct query_profile *answer)
{
	query_extent_free(&answer->extent);
	profile_free(MOVE(answer->profile));
	vec_free(&answer->parts);
	builds_free(&answer->builds);
}
