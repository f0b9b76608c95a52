#include "diff/memory.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "diff/narrowing.h"
#include "diff/work.h"
#include "memory/events.h"
#include "memory/usage.h"

/* Two runs of one build differ by less than both of these. */
#define MIN_RATIO 1.1
#define MIN_BYTES (8.0 * 1024 * 1024)

#define PARTS 4
/* A process that dies has lived a little past its last sample. */
#define LAST_GASP (10 * SECOND)

/* One side's memory for each instance: its mean in each quarter of its time. */
struct held {
	struct query_usage usage;
	double last, lowest, highest;
};

static void held_free(struct held *held)
{
	query_usage_free(&held->usage);
}
DEFINE_AUTO_VALUE(held, held_free);

static void measure_quarters(struct held *held)
{
	const struct query_series *answer = &held->usage.series;
	AUTO_FREE VEC(double) sizes = {};

	held->last = held->lowest = held->highest = NAN;
	for (size_t step = 0; step < answer->covered.count; step++)
		if (!isnan(answer->list.items[0].values[step]))
			vec_push(&sizes, answer->list.items[0].values[step] /
						 held->usage.list.items[0].instances[step]);
	for (size_t part = 0; sizes.count && part < PARTS; part++) {
		size_t from = sizes.count * part / PARTS;
		size_t to = MAX(sizes.count * (part + 1) / PARTS, from + 1);

		held->last = 0;
		for (size_t i = from; i < to; i++)
			held->last += sizes.items[i] / (double)(to - from);
		held->lowest = fmin(held->lowest, held->last);
		held->highest = fmax(held->highest, held->last);
	}
}

static int count_events(struct source *source, const struct query *query, const char *type,
			uint64_t *count, struct error *err)
{
	AUTO(episodes) struct episodes events = {};

	if (query_events_of(source, query, type, &events, err) < 0)
		return error_code(err->code);
	*count = events_count(&events);
	return 0;
}

/* Growth counts only if it has lasted for half of the side's time. */
static int read_side(struct source *source, const struct query *query, struct window span, int side,
		     struct held *held, struct memory_comparison *ret, struct error *err)
{
	AUTO(narrowed) struct narrowed memory =
		narrowed_from(query, KIND_RSS, LABELS_WITHIN_PROCESS);

	memory.query.window = span;
	if (query_usage(source, &memory.query, 1, (span.to - span.from) / 2, &held->usage, err) < 0)
		return error_code(err->code);
	measure_quarters(held);
	ret->bytes[side] = held->last;
	memory.query.window = query->window;
	if (query_fixed_value(query, "release"))
		memory.query.window.to += LAST_GASP;
	return count_events(source, &memory.query, EVENT_CRASH, &ret->crashes[side], err) ?:
		       count_events(source, &memory.query, EVENT_OOM_KILL, &ret->oom_kills[side],
				    err);
}

static bool exceeds(double more, double less)
{
	return more > MIN_RATIO * less && more - less > MIN_BYTES;
}

/* A young process is small, so it holds less only once it has run for as long as the base did. */
static enum memory_verdict judge(const struct held *base, const struct held *target,
				 const struct window spans[SIDES])
{
	if (isnan(base->last) || isnan(target->last))
		return MEMORY_UNKNOWN;
	if (target->usage.list.items[0].trend.is_growing &&
	    !target->usage.list.items[0].is_warming_up)
		return MEMORY_GROWING;
	if (exceeds(target->last, base->highest))
		return MEMORY_MORE;
	if (exceeds(base->lowest, target->highest) &&
	    (double)(spans[TARGET].to - spans[TARGET].from) >=
		    0.9 * (double)(spans[BASE].to - spans[BASE].from))
		return MEMORY_LESS;
	return MEMORY_SAME;
}

static void describe_deaths(const uint64_t counts[SIDES], const char *what, struct buf *out)
{
	if (counts[TARGET] > counts[BASE])
		buf_printf(out, " It %s %" PRIu64 " time%s, against %" PRIu64 " before.", what,
			   counts[TARGET], counts[TARGET] == 1 ? "" : "s", counts[BASE]);
}

static void describe(const struct held *base, const struct held *target,
		     struct memory_comparison *comparison)
{
	const double *bytes = comparison->bytes;
	AUTO(buf) struct buf text = {};

	if (comparison->verdict == MEMORY_GROWING) {
		buf_add_text(&text, " Its memory ");
		usage_describe_growth(target->usage.list.items, &text);
		heap_growth_describe(&comparison->heap, &text);
		if (base->usage.list.items[0].trend.is_growing)
			buf_add_text(&text, " It grew before, too.");
	}
	if (comparison->verdict == MEMORY_LESS || comparison->verdict == MEMORY_MORE)
		buf_printf(&text, " It holds %.0f%% %s memory: %s, against %s.",
			   100 * fabs(bytes[TARGET] / bytes[BASE] - 1),
			   memory_verdict_name(comparison->verdict),
			   format_size((uint64_t)bytes[TARGET]).text,
			   format_size((uint64_t)bytes[BASE]).text);
	describe_deaths(comparison->oom_kills, "was killed for want of memory", &text);
	describe_deaths(comparison->crashes, "crashed", &text);
	comparison->summary = text.size ? xstrdup(buf_text(&text) + 1) : NULL;
}

int memory_compare(struct source *source, const struct query queries[SIDES],
		   const struct window spans[SIDES], struct memory_comparison *ret,
		   struct error *err)
{
	const char *service = query_fixed_value(&queries[TARGET], "service");
	AUTO(held) struct held base = {};
	AUTO(held) struct held target = {};

	if (queries[TARGET].kind != KIND_CPU || frame_filter_is_set(&queries[TARGET].filter) ||
	    !service || !query_fixed_value(&queries[BASE], "service") || queries[BASE].except.to ||
	    spans[BASE].to <= spans[BASE].from || spans[TARGET].to <= spans[TARGET].from)
		return 0;
	if (read_side(source, &queries[BASE], spans[BASE], BASE, &base, ret, err) < 0 ||
	    read_side(source, &queries[TARGET], spans[TARGET], TARGET, &target, ret, err) < 0)
		return error_code(err->code);
	ret->service = xstrdup(service);
	ret->verdict = judge(&base, &target, spans);
	if (ret->verdict == MEMORY_GROWING) {
		const struct trend *trend = &target.usage.list.items[0].trend;

		ret->rate = trend->rate;
		if (heap_find_growth(source, &queries[TARGET], service, trend->span, &ret->heap,
				     err) < 0)
			return error_code(err->code);
	}
	describe(&base, &target, ret);
	return 0;
}

bool memory_is_worse(const struct memory_comparison *comparison)
{
	return comparison->verdict >= MEMORY_MORE ||
	       comparison->oom_kills[TARGET] > comparison->oom_kills[BASE];
}

const char *memory_verdict_name(enum memory_verdict verdict)
{
	static const char *const names[] = { NULL, "same", "less", "more", "growing" };

	return names[verdict];
}
