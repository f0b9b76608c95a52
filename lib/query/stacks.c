#include "query/stacks.h"

#include "base/text.h"
#include "query/labels.h"
#include "query/scan.h"

static uint32_t add_own_label_frames(struct profile *profile, const struct labels *labels)
{
	AUTO_FREE char *listed = xstrdup(labels_get(labels, LABEL_OWN));
	uint32_t node = PROFILE_ROOT;
	char *rest = listed;

	for (const char *spelt; (spelt = strsep(&rest, ","));) {
		struct frame frame = {
			.name = labels_get(labels, label_name_of(spelt, strlen(spelt)).text),
			.module = spelt,
			.kind = FRAME_LABEL,
		};

		if (*frame.name)
			node = profile_child(profile, node, profile_frame(profile, &frame));
	}
	return node;
}

static uint32_t add_label_frames(struct profile *profile, const struct query *query,
				 const struct labels *labels)
{
	AUTO(buf) struct buf text = {};
	uint32_t node = add_own_label_frames(profile, labels);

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
	if (!group->kind || !group->kind->waiting)
		return WAIT_NONE;
	for (enum wait_cause cause = WAIT_RUNQUEUE; cause < WAIT_CAUSE_COUNT; cause++)
		if (text_equal(labels_get(&group->labels, "wait"), wait_cause_name(cause)))
			return cause;
	return WAIT_OTHER;
}

/* `copiers` are the one that keeps lines, and the one that drops them. */
static void add_cell(const struct scan *scan, const struct source_cell *cell,
		     struct filter_copier copiers[2], struct query_profile *answer)
{
	const struct scan_group *group = &scan->groups.items[cell->group];
	struct stack_part part = { .wait = cause_of(group) };
	struct filter_copier *copier = &copiers[0];
	uint32_t beneath = PROFILE_NONE;

	if (scan->query->lines) {
		part.build = builds_find(&answer->builds, &group->labels);
		copier += !answer->builds.list.items[part.build].has_lines;
	}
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
}

static int assemble(struct source *source, const struct scan *scan, struct query_profile *answer,
		    struct error *err)
{
	struct profile *into = answer->profile = profile_new(scan->result.stacks->unit);
	struct filter_copier copiers[2] = {
		filter_copier_make(&scan->marks, scan->result.stacks, into, true),
		filter_copier_make(&scan->marks, scan->result.stacks, into, false),
	};
	size_t held = profile_bytes(scan->result.stacks);
	int result;

	vec_for_each(cell, &scan->result.cells)
		if (scan->query->lines && scan_cell_total(scan, cell).weight > 0)
			builds_add(&answer->builds, &scan->groups.items[cell->group].labels);
	result = builds_choose(&answer->builds, source, err);
	for (size_t i = 0; result == 0 && i < scan->result.cells.count; i++) {
		const struct source_cell *cell = &scan->result.cells.items[i];

		if (!scan->query->lines || scan_cell_total(scan, cell).weight > 0)
			add_cell(scan, cell, copiers, answer);
		if (budget_check(scan->query->budget,
				 held + profile_bytes(into) + vec_bytes(&answer->parts), err) < 0)
			result = error_hint(err,
					    "group by fewer labels, or choose less with 'match'");
	}
	filter_copier_free(&copiers[0]);
	filter_copier_free(&copiers[1]);
	return result;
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
					.by_kind = with_waiting && kind_has_waits(query->kind) };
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
