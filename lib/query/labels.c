#include "query/labels.h"

#include "base/text.h"
#include "query/scan.h"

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
