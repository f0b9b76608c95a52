#include "query/query.h"

#include "base/text.h"
#include "query/scan.h"

int query_group_by(struct query *query, const char *names, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(names);
	char *rest = copy;

	for (char *name; (name = strsep(&rest, ","));) {
		name += strspn(name, " ");
		for (size_t length = strlen(name); length && name[length - 1] == ' ';)
			name[--length] = '\0';
		if (label_check_name(name, err) < 0)
			return -EINVAL;
		vec_for_each(known, &query->group_by)
			if (text_equal(*known, name))
				return error_set(err, -EINVAL, "'%s' is given twice", name);
		if (query->group_by.count == QUERY_MAX_GROUP_BY)
			return error_set(err, -EINVAL, "at most %d labels can group one query",
					 QUERY_MAX_GROUP_BY);
		vec_push(&query->group_by, xstrdup(name));
	}
	return 0;
}

bool query_uses_label(const struct query *query, const char *name)
{
	vec_for_each(grouped, &query->group_by)
		if (text_equal(*grouped, name))
			return true;
	return selector_mentions(&query->selector, name);
}

void query_free(struct query *query)
{
	vec_for_each(name, &query->group_by)
		free(*name);
	vec_free(&query->group_by);
	selector_free(&query->selector);
	frame_filter_free(&query->filter);
}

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

static void add_cell(const struct scan *scan, const struct source_cell *cell,
		     struct profile_copier *copier, struct query_profile *answer)
{
	const struct scan_group *group = &scan->groups.items[cell->group];

	copier->beneath = PROFILE_NONE;
	vec_for_each(entry, &cell->entries) {
		uint32_t node;

		if (!scan->marks.kept[entry->node])
			continue;
		if (copier->beneath == PROFILE_NONE)
			copier->beneath =
				add_label_frames(answer->profile, scan->query, &group->labels);
		node = profile_copy_stack(copier, entry->node);
		profile_add(answer->profile, node, entry->weight, entry->samples);
		if (scan->by_kind)
			vec_resize(&answer->waiting, answer->profile->nodes.count);
		if (group->kind && group->kind->waiting)
			answer->waiting.items[node] += entry->weight;
	}
}

static int assemble(const struct scan *scan, struct query_profile *answer, struct error *err)
{
	AUTO(profile_copier) struct profile_copier copier = { .from = scan->result.stacks,
							      .hidden = scan->marks.hidden };
	size_t held = profile_bytes(scan->result.stacks);

	copier.into = answer->profile = profile_new(scan->result.stacks->unit);
	vec_for_each(cell, &scan->result.cells) {
		add_cell(scan, cell, &copier, answer);
		if (budget_check(scan->query->budget, held + profile_bytes(copier.into), err) < 0)
			return error_hint(err,
					  "group by fewer labels, or choose less with 'match'");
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
	plain = !scan.by_kind && !query->group_by.count && !own.pairs.count &&
		!frame_filter_is_set(&query->filter);
	scan.detail = plain ? SOURCE_MERGED : SOURCE_ITEMIZED;
	if (scan_run(source, &scan, err) < 0 || (!plain && assemble(&scan, ret, err) < 0))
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
	vec_free(&answer->waiting);
}

static void count_text(struct query_labels *answer, struct map *index, const char *text,
		       double weight)
{
	bool added;
	struct map_entry *entry = map_insert(index, hash_string(text, 0), &added);

	if (added) {
		entry->value = answer->list.count;
		vec_push(&answer->list, { .text = xstrdup(text) });
	}
	answer->list.items[entry->value].weight += weight;
}

static int compare_texts(const void *left, const void *right)
{
	const struct label_total *a = left, *b = right;

	return strcmp(a->text, b->text);
}

static int compare_weights(const void *left, const void *right)
{
	const struct label_total *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: compare_texts(a, b);
}

int query_labels(struct source *source, const struct query *query, const char *name,
		 struct query_labels *ret, struct error *err)
{
	AUTO(scan) struct scan scan = {
		.query = query, .window = query->window, .detail = SOURCE_SETS, .label = name
	};
	AUTO(map) struct map index = {};

	if (scan_run(source, &scan, err) < 0)
		return error_code(err->code);
	vec_for_each(set, &scan.result.sets)
		vec_for_each(pair, &set->labels.pairs)
			if (name ? text_equal(pair->name, name) :
				   !text_equal(pair->name, LABEL_OWN))
				count_text(ret, &index, name ? pair->value : pair->name,
					   set->total.weight);
	vec_sort(&ret->list, name ? compare_weights : compare_texts);
	scan_take_extent(&scan, scan.result.total, &ret->extent);
	return 0;
}

void query_labels_free(struct query_labels *answer)
{
	vec_for_each(item, &answer->list)
		free(item->text);
	vec_free(&answer->list);
	query_extent_free(&answer->extent);
}
