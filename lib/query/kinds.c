#include "query/kinds.h"

#include "query/scan.h"

static void add_total(struct query_kinds *answer, const struct kind *kind, struct profile_sum sum)
{
	struct kind_total *found = NULL;

	vec_for_each(known, &answer->list)
		found = known->kind == kind ? known : found;
	if (!found)
		found = vec_push(&answer->list, { .kind = kind });
	found->total.weight += sum.weight;
	found->total.samples += sum.samples;
}

static int compare_kinds(const void *left, const void *right)
{
	const struct kind_total *a = left, *b = right;

	return kind_compare(a->kind, b->kind);
}

int query_kinds(struct source *source, const struct query *query, struct query_kinds *ret,
		struct error *err)
{
	struct query any = *query;
	AUTO(scan) struct scan scan = {
		.query = &any, .window = query->window, .detail = SOURCE_TOTALS, .by_kind = true
	};

	any.kind = NULL;
	if (scan_run(source, &scan, err) < 0)
		return error_code(err->code);
	vec_for_each(cell, &scan.result.cells) {
		const struct kind *kind = scan.groups.items[cell->group].kind;

		add_total(ret, kind, cell->total);
		for (const struct kind *whole = known_kinds; whole->name; whole++)
			if (whole != kind && kind_includes(whole, kind))
				add_total(ret, whole, cell->total);
	}
	vec_sort(&ret->list, compare_kinds);
	scan_take_extent(&scan, (struct profile_sum){}, &ret->extent);
	return 0;
}

void query_kinds_free(struct query_kinds *answer)
{
	vec_free(&answer->list);
	query_extent_free(&answer->extent);
}
