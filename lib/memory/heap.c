#include "memory/heap.h"

#include "base/text.h"
#include "base/units.h"
#include "memory/place.h"
#include "query/scan.h"
#include "query/stacks.h"

/* A heap profile has one sample for about 512 KiB, so less growth may be chance. */
#define MIN_BYTES (3.0 * 1024 * 1024)

#define MAX_ALIASES_TOLD 3

/* What each frame allocated itself. The caller frees the array. */
static double *weigh_frames(const struct profile *profile)
{
	double *weights = xcalloc(profile->frames.count + 1, sizeof(*weights));

	for (uint32_t node = PROFILE_ROOT + 1; node < profile->nodes.count; node++)
		weights[profile->nodes.items[node].frame] += profile->nodes.items[node].weight;
	return weights;
}

static void find_line(const struct profile *before, const struct profile *after,
		      struct heap_growth *growth)
{
	AUTO_FREE double *old = weigh_frames(before);
	AUTO_FREE double *grown = weigh_frames(after);
	AUTO(map) struct map index = {};
	size_t most = 0;

	for (size_t i = 0; i < after->frames.count; i++)
		map_insert(&index, frame_hash(&after->frames.items[i]), NULL)->value = i;
	for (size_t i = 0; i < before->frames.count; i++) {
		const struct map_entry *same =
			map_find(&index, frame_hash(&before->frames.items[i]));

		if (same)
			grown[same->value] -= old[i];
	}
	for (size_t i = 0; i < after->frames.count; i++)
		most = grown[i] > grown[most] ? i : most;
	growth->all_bytes = profile_total(after).weight - profile_total(before).weight;
	if (grown[most] < MIN_BYTES || growth->all_bytes < MIN_BYTES)
		return;
	growth->bytes = grown[most];
	growth->function = xstrdup(after->frames.items[most].name);
	growth->file = xstrdup(frame_path(&after->frames.items[most]));
	growth->line = after->frames.items[most].at;
}

/* Returns 1 if there are any profiles. */
static int compare_thirds(struct source *source, struct query *heap, struct heap_growth *ret,
			  struct error *err)
{
	AUTO(scan) struct scan scan = { heap, heap->window, .detail = SOURCE_TOTALS };
	AUTO(query_profile) struct query_profile before = {};
	AUTO(query_profile) struct query_profile after = {};
	struct window span;
	int64_t third;

	if (scan_run(source, &scan, err) < 0)
		return error_code(err->code);
	if (!scan.result.cells.count)
		return 0;
	span = (struct window){ MAX(heap->window.from, scan.result.coverage.range.from),
				MIN(heap->window.to, scan.result.coverage.range.to) };
	third = (span.to - span.from) / 3;
	heap->window = ret->before = (struct window){ span.from, span.from + third };
	if (query_profile(source, heap, false, &before, err) < 0)
		return error_code(err->code);
	heap->window = ret->after = (struct window){ span.to - third, span.to };
	if (query_profile(source, heap, false, &after, err) < 0)
		return error_code(err->code);
	ret->are_few = !(before.extent.total.weight > 0) ||
		       before.extent.coverage.range.to > after.extent.coverage.range.from;
	if (before.extent.total.weight > 0)
		find_line(before.profile, after.profile, ret);
	return 1;
}

static int read_heap(struct source *source, const struct query *query, const char *service,
		     struct window span, struct heap_growth *ret, struct error *err)
{
	struct query heap = { kind_known(KIND_NAME_HEAP), span,
			      .filter = { .own_code = true, .rules = query->filter.rules },
			      .lines = true, .budget = query->budget };
	int code;

	selector_require(&heap.selector, "service", service);
	code = compare_thirds(source, &heap, ret, err);
	selector_free(&heap.selector);
	if (code > 0)
		ret->service = xstrdup(service);
	return MIN(code, 0);
}

int heap_find_growth(struct source *source, const struct query *query, const char *service,
		     struct window span, struct heap_growth *ret, struct error *err)
{
	if (read_heap(source, query, service, span, ret, err) < 0 ||
	    (!ret->service &&
	     heap_find_aliases(source, query, service, span, &ret->aliases, err) < 0))
		return error_code(err->code);
	return ret->aliases.likeliest ?
		       read_heap(source, query, ret->aliases.likeliest, span, ret, err) :
		       0;
}

void heap_growth_describe(const struct heap_growth *growth, struct buf *out)
{
	if (growth->service && growth->aliases.likeliest)
		buf_printf(out,
			   " Its heap profiles seem to be those that come as %s, which show the "
			   "same code.",
			   growth->service);
	if (!growth->function)
		return;
	buf_printf(out,
		   " From the first third of its heap profiles to the last, the heap grew by %s, "
		   "of which %s was allocated in ",
		   format_size((uint64_t)growth->all_bytes).text,
		   format_size((uint64_t)MIN(growth->bytes, growth->all_bytes)).text);
	place_describe(out, growth->function, growth->file, growth->line);
	buf_add_char(out, '.');
}

void heap_growth_advise(const struct heap_growth *growth, const char *service, struct buf *out)
{
	size_t count = growth->aliases.names.count;

	if (growth->function)
		return;
	if (growth->service) {
		buf_add_text(out, growth->are_few ? "Its heap profiles are still too few to show "
						    "which line allocates it." :
						    "No line of its heap profiles grew with it, so "
						    "that may be native memory.");
		return;
	}
	if (!count) {
		buf_add_text(out, "To see which line allocates it, send Smolder its heap profiles, "
				  "with a Pyroscope SDK or by scraping.");
		return;
	}
	buf_printf(out, "No heap profiles come as %s, but some come as ", service);
	for (size_t i = 0; i < MIN(count, MAX_ALIASES_TOLD); i++)
		buf_printf(out, "%s%s", i ? ", " : "", growth->aliases.names.items[i]);
	if (count > MAX_ALIASES_TOLD)
		buf_printf(out, " and %zu more", count - MAX_ALIASES_TOLD);
	buf_printf(out,
		   ". To see which line allocates it, have its SDK or its scrape use the name %s.",
		   service);
}
