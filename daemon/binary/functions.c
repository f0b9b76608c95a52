#include "binary/functions.h"

#include "base/text.h"
#include "binary/address_sort.h"

static int compare_aliases(const void *left, const void *right)
{
	const struct code_function *a = left, *b = right;

	return COMPARE(a->rank, b->rank) ?: strcmp(a->origin.name ?: "", b->origin.name ?: "");
}

void functions_sort(function_vec *functions)
{
	struct code_function *items = functions->items;

	vec_sort_by_address(functions);
	for (size_t first = 0, end = 0; first < functions->count; first = end) {
		while (end < functions->count && items[end].start == items[first].start)
			end++;
		if (end - first > 1)
			qsort(items + first, end - first, sizeof(*items), compare_aliases);
	}
}

static void add_part(function_vec *out, const struct code_function *whole, uint64_t start,
		     uint64_t end)
{
	if (start < end) {
		struct code_function *part = vec_push(out, *whole);

		part->start = start;
		part->end = end;
	}
}

/* Adds what is left of the open functions from *at up to `limit`, closing those that end. */
static void close_until(function_vec *open, uint64_t *at, uint64_t limit, function_vec *out)
{
	while (open->count > 0) {
		const struct code_function *inner = &vec_last(open);

		add_part(out, inner, *at, MIN(inner->end, limit));
		*at = MAX(*at, MIN(inner->end, limit));
		if (inner->end > limit)
			break;
		open->count--;
	}
	*at = limit;
}

static void flatten(function_vec *layer, function_vec *out)
{
	AUTO_FREE function_vec open = {};
	uint64_t at = 0;

	functions_sort(layer);
	vec_for_each(function, layer) {
		if (function->end <= function->start)
			continue;
		if (open.count > 0 && vec_last(&open).start == function->start) {
			vec_last(&open).end = MAX(vec_last(&open).end, function->end);
			continue;
		}
		close_until(&open, &at, function->start, out);
		vec_push(&open, *function);
	}
	close_until(&open, &at, UINT64_MAX, out);
}

void functions_fill(function_vec *settled, function_vec *layer)
{
	AUTO_FREE function_vec flat = {};
	function_vec merged = {};
	size_t next = 0;
	uint64_t at = 0;

	if (!layer->count)
		return;
	vec_reserve(&flat, layer->count);
	flatten(layer, &flat);
	vec_reserve(&merged, settled->count + flat.count);
	vec_for_each(function, &flat) {
		for (; next < settled->count && settled->items[next].start < function->end;
		     next++) {
			add_part(&merged, function, MAX(at, function->start),
				 settled->items[next].start);
			at = vec_push(&merged, settled->items[next])->end;
		}
		add_part(&merged, function, MAX(at, function->start), function->end);
	}
	for (; next < settled->count; next++)
		vec_push(&merged, settled->items[next]);
	vec_free(settled);
	*settled = merged;
}

size_t functions_after(const function_vec *functions, uint64_t address)
{
	size_t low = 0, high = functions->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (functions->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct code_function *functions_find(const function_vec *functions, uint64_t address)
{
	size_t after = functions_after(functions, address);

	return after > 0 && address < functions->items[after - 1].end ?
		       &functions->items[after - 1] :
		       NULL;
}

uint32_t alias_rank(const char *name, bool local)
{
	uint32_t underscores = MIN(strspn(name, "_"), 7U);

	/* Or the vDSO's clock_gettime would pass for libc's. */
	if (text_after(name, "__vdso_"))
		return 0;
	return underscores << 17 | (uint32_t)local << 16 | MIN(strcspn(name, "@"), 0xffffU);
}
