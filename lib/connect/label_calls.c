/* LabelNames, LabelValues and Series: which labels there are, and which go together. */
#include "base/text.h"
#include "connect/calls.h"
#include "query/scan.h"

#define MAX_SELECTORS 16

/* Distinct sets of labels, as Pyroscope would have them. */
struct label_sets {
	const text_vec *names; /* the labels to keep; NULL for all */
	bool only_names;       /* their values are of no interest, so one set holds them all */
	VEC(struct labels) list;
	struct map seen;
	size_t bytes;
};

static void label_sets_free(struct label_sets *sets)
{
	vec_for_each(labels, &sets->list)
		labels_free(labels);
	vec_free(&sets->list);
	map_free(&sets->seen);
}
DEFINE_AUTO_VALUE(label_sets, label_sets_free);

static void add_set(struct label_sets *sets, const struct labels *stored, const struct kind *kind)
{
	AUTO(labels) struct labels shown = connect_show_labels(stored, kind, sets->names);
	bool added = !sets->list.count;

	if (!sets->only_names)
		map_insert(&sets->seen, labels_hash(&shown), &added);
	if (added) {
		vec_push(&sets->list, {});
		vec_for_each(label, &shown.pairs)
			sets->bytes += 64 + strlen(label->name) + strlen(label->value);
	}
	if (added || sets->only_names)
		labels_merge(&vec_last(&sets->list), &shown);
}

static int add_selected(const struct api *api, const struct api_request *request,
			const struct connect_request *asked, size_t selector,
			struct label_sets *sets, struct error *err)
{
	AUTO(query) struct query query = {};
	AUTO_FREE kind_vec kinds = {};
	AUTO(scan) struct scan scan = { .query = &query, .detail = SOURCE_SETS };

	if (connect_read_query(api, request, asked, selector, &query, &kinds, err) < 0)
		return error_code(err->code);
	query.kind = kinds.count == 1 ? kinds.items[0] : NULL;
	scan.window = query.window;
	/* A fleet gives the values only of labels that it is asked for. */
	for (size_t i = 0; sets->names && i < sets->names->count; i++)
		if (connect_stored_label(sets->names->items[i]))
			vec_push(&query.group_by,
				 xstrdup(connect_stored_label(sets->names->items[i])));
	if (scan_run(api->source, &scan, err) < 0)
		return error_code(err->code);
	vec_for_each(set, &scan.result.sets) {
		vec_for_each(kind, &kinds)
			if (kind_includes(*kind, set->kind))
				add_set(sets, &set->labels, *kind);
		if (budget_check(query.budget, sets->bytes, err) < 0)
			return error_code(err->code);
	}
	return 0;
}

static int compare_sets(const void *left, const void *right)
{
	const struct labels *a = left, *b = right;
	int order = 0;

	for (size_t i = 0; !order && i < MIN(a->pairs.count, b->pairs.count); i++)
		order = strcmp(a->pairs.items[i].name, b->pairs.items[i].name) ?:
				strcmp(a->pairs.items[i].value, b->pairs.items[i].value);
	return order ?: COMPARE(a->pairs.count, b->pairs.count);
}

/* In what any of the request's selectors matches. */
static int find_sets(const struct api *api, const struct api_request *request,
		     const struct connect_request *asked, struct label_sets *sets,
		     struct error *err)
{
	if (asked->selectors.count > MAX_SELECTORS)
		return error_set(err, -EINVAL, "there are more than %d matchers", MAX_SELECTORS);
	for (size_t i = 0; i < MAX(asked->selectors.count, 1); i++)
		if (add_selected(api, request, asked, i, sets, err) < 0)
			return error_code(err->code);
	vec_sort(&sets->list, compare_sets);
	return 0;
}

static int write_texts(const struct connect_request *asked, const struct label_sets *sets,
		       struct api_reply *reply)
{
	struct connect_writer writer = connect_begin_reply(asked, reply);

	connect_begin_list(&writer, "names");
	vec_for_each(labels, &sets->list)
		vec_for_each(label, &labels->pairs)
			connect_add_text(&writer, 1, NULL,
					 sets->only_names ? label->name : label->value);
	connect_end_list(&writer);
	return connect_end_reply(&writer);
}

int connect_label_names(const struct api *api, const struct api_request *request,
			struct api_reply *reply, struct error *err)
{
	static const struct connect_field schema[] = {
		CONNECT_FIELD(1, "matchers", "matchers", FIELD_TEXTS, selectors),
		WINDOW_FIELDS(2),
		{},
	};
	AUTO(connect_request) struct connect_request asked = {};
	AUTO(label_sets) struct label_sets sets = { .only_names = true };

	if (connect_read(request, schema, &asked, err) < 0 ||
	    find_sets(api, request, &asked, &sets, err) < 0)
		return error_code(err->code);
	return write_texts(&asked, &sets, reply);
}

int connect_label_values(const struct api *api, const struct api_request *request,
			 struct api_reply *reply, struct error *err)
{
	static const struct connect_field schema[] = {
		CONNECT_FIELD(1, "name", "name", FIELD_TEXT, label_name),
		CONNECT_FIELD(2, "matchers", "matchers", FIELD_TEXTS, selectors),
		WINDOW_FIELDS(3),
		{},
	};
	AUTO(connect_request) struct connect_request asked = {};
	AUTO(label_sets) struct label_sets sets = { .names = &asked.group_by };

	if (connect_read(request, schema, &asked, err) < 0)
		return -EINVAL;
	if (label_check_name(asked.label_name ?: "", err) < 0)
		return error_wrap(err, "bad 'name'");
	vec_push(&asked.group_by, asked.label_name);
	if (find_sets(api, request, &asked, &sets, err) < 0)
		return error_code(err->code);
	return write_texts(&asked, &sets, reply);
}

/* A request that names no labels wants them all. */
static int name_labels(const struct api *api, const struct api_request *request,
		       struct connect_request *asked, struct error *err)
{
	AUTO(label_sets) struct label_sets all = { .only_names = true };

	if (asked->group_by.count > SELECTOR_MAX_MATCHERS)
		return error_set(err, -EINVAL, "there are more than %d 'label_names'",
				 SELECTOR_MAX_MATCHERS);
	vec_for_each(name, &asked->group_by)
		if (label_check_name(*name, err) < 0)
			return error_wrap(err, "bad 'label_names'");
	if (!asked->group_by.count && find_sets(api, request, asked, &all, err) < 0)
		return error_code(err->code);
	vec_for_each(labels, &all.list)
		vec_for_each(label, &labels->pairs)
			vec_push(&asked->group_by, arena_strdup(&asked->strings, label->name));
	return 0;
}

int connect_series(const struct api *api, const struct api_request *request,
		   struct api_reply *reply, struct error *err)
{
	static const struct connect_field schema[] = {
		CONNECT_FIELD(1, "matchers", "matchers", FIELD_TEXTS, selectors),
		CONNECT_FIELD(2, "label_names", "labelNames", FIELD_TEXTS, group_by),
		WINDOW_FIELDS(3),
		{},
	};
	AUTO(connect_request) struct connect_request asked = {};
	AUTO(label_sets) struct label_sets sets = { .names = &asked.group_by };
	struct connect_writer writer;

	if (connect_read(request, schema, &asked, err) < 0 ||
	    name_labels(api, request, &asked, err) < 0 ||
	    find_sets(api, request, &asked, &sets, err) < 0)
		return error_code(err->code);
	writer = connect_begin_reply(&asked, reply);
	connect_begin_list(&writer, "labelsSet");
	vec_for_each(labels, &sets.list) {
		connect_begin_message(&writer, 2, NULL);
		connect_add_labels(&writer, labels);
		connect_end_message(&writer);
	}
	connect_end_list(&writer);
	return connect_end_reply(&writer);
}
