#include "store/cut.h"

#include "tiers/tiers.h"

#define INDEX_SHIFT 24

static void lower_to(int64_t *edge, int64_t candidate, int64_t after)
{
	if (candidate > after && candidate < *edge)
		*edge = candidate;
}

static int64_t next_edge(const struct source_request *request, int64_t after, int64_t end)
{
	lower_to(&end, request->cut.from, after);
	lower_to(&end, request->cut.to, after);
	lower_to(&end, request->taken_until, after);
	lower_to(&end, request->except.from, after);
	lower_to(&end, request->except.to, after);
	if (request->slicing != SLICE_BY_BUCKET && request->step > 0 &&
	    after >= request->window.from && after < request->window.to) {
		int64_t left = request->step -
			       (int64_t)(((uint64_t)after - (uint64_t)request->window.from) %
					 (uint64_t)request->step);

		end = left < end - after ? after + left : end;
	}
	return end;
}

static uint32_t slice_at(const struct source_request *request, struct window bucket, int64_t time)
{
	if (time < MAX(request->cut.from, request->taken_until) || time >= request->cut.to ||
	    (time >= request->except.from && time < request->except.to))
		return SOURCE_SKIP;
	return tier_slice(request, request->slicing == SLICE_BY_BUCKET ? bucket.from : time);
}

/* Pieces of one slice are apart only around the time that a request excepts. */
static void measure_slices(struct cutter *cutter)
{
	struct piece *last = NULL;

	vec_for_each(piece, &cutter->pieces) {
		if (piece->slice == SOURCE_SKIP)
			continue;
		piece->active = piece->to - piece->from;
		if (last && last->slice == piece->slice)
			piece->active += last->active;
		last = piece;
	}
}

bool cutter_start(struct cutter *cutter, const struct source_request *request, struct window bucket)
{
	cutter->pieces.count = cutter->index.count = 0;
	cutter->smooth = request->slicing == SLICE_SMOOTHLY;
	for (int64_t from = bucket.from, to; from < bucket.to; from = to) {
		to = next_edge(request, from, bucket.to);
		vec_push(&cutter->pieces, { from - bucket.from, to - bucket.from,
					    .slice = slice_at(request, bucket, from) });
	}
	if (!cutter->pieces.count ||
	    (cutter->pieces.count == 1 && cutter->pieces.items[0].slice != SOURCE_SKIP))
		return false;
	measure_slices(cutter);
	vec_resize(&cutter->ticks, (bucket.to - bucket.from) / TIME_UNIT + 1);
	for (uint32_t i = 0; i < cutter->pieces.count; i++)
		while ((int64_t)cutter->index.count << INDEX_SHIFT < cutter->pieces.items[i].to)
			vec_push(&cutter->index, i);
	cutter->first_used = UINT32_MAX;
	cutter->end_used = 0;
	return true;
}

/* `time` is within the bucket. */
static struct piece *use_piece(struct cutter *cutter, int64_t time)
{
	uint32_t i = cutter->index.items[time >> INDEX_SHIFT];

	while (cutter->pieces.items[i].to <= time)
		i++;
	cutter->first_used = MIN(cutter->first_used, i);
	cutter->end_used = MAX(cutter->end_used, i + 1);
	return &cutter->pieces.items[i];
}

/* Returns the piece in which it starts. */
static struct piece *add_between(struct cutter *cutter, int64_t from, int64_t to, double weight)
{
	struct piece *first = use_piece(cutter, from), *last;
	double rate;

	if (to <= first->to) {
		first->weight += weight;
		return first;
	}
	last = use_piece(cutter, to - 1);
	rate = weight / (double)(to - from);
	first->weight += rate * (double)(first->to - from);
	last->weight += rate * (double)(to - last->from);
	if (last > first + 1) {
		first[1].rise += rate;
		last->rise -= rate;
	}
	return first;
}

static void add_ticks(struct cutter *cutter, uint32_t unit, const struct tick_sum *ticks)
{
	int64_t end = vec_last(&cutter->pieces).to;
	int64_t middle = MIN(unit * TIME_UNIT + TIME_UNIT / 2, end - 1);
	int64_t half =
		cutter->smooth ? (int64_t)MIN(ticks->weight / ticks->count, (double)end) / 2 : 0;
	struct piece *piece =
		add_between(cutter, MAX(middle - half, 0), MIN(middle + half, end), ticks->weight);

	piece->samples += ticks->count;
	piece->events += ticks->events;
}

static void add_sample(struct cutter *cutter, const struct placed_sample *sample, double events)
{
	struct tick_sum *ticks = &cutter->ticks.items[sample->from / TIME_UNIT];

	if (sample->to > sample->from) {
		struct piece *piece = add_between(cutter, sample->from, sample->to, sample->weight);

		piece->samples++;
		piece->events += events;
		return;
	}
	if (!ticks->count++)
		vec_push(&cutter->used_units, (uint32_t)(ticks - cutter->ticks.items));
	ticks->weight += sample->weight;
	ticks->events += events;
}

void cutter_add(struct cutter *cutter, const struct bucket_entry *entry,
		const struct times_reader *times)
{
	double events;

	if (!times || !times->samples.count) {
		cutter->even_weight += (double)entry->weight;
		cutter->even_samples += (double)entry->samples;
		cutter->even_events += (double)entry->events;
		cutter->first_used = 0;
		cutter->end_used = (uint32_t)cutter->pieces.count;
		return;
	}
	events = entry->events ? (double)entry->events / (double)times->samples.count : 0;
	vec_for_each(sample, &times->samples)
		add_sample(cutter, sample, events);
}

/* Rounds a running sum, so that the errors of its parts do not add up. */
struct running_sum {
	double exact;
	uint64_t given;
};

static uint64_t round_next(struct running_sum *sum, double more)
{
	uint64_t before = sum->given;

	sum->exact += more;
	sum->given = MAX(before, (uint64_t)CLAMP(sum->exact, 0, (double)INT64_MAX));
	return sum->given - before;
}

void cutter_take(struct cutter *cutter, uint32_t node, piece_sum_vec *sums)
{
	double length = (double)vec_last(&cutter->pieces).to;
	/* So that entries with one sample and no time do not all have it in the middle piece. */
	double phase = 0.01 + (double)((node * 0x9e3779b9U) >> 16) / 67000;
	struct running_sum weight = { .exact = 0.5 }, samples = { .exact = phase },
			   events = { .exact = phase };
	double rate = 0;

	while (cutter->used_units.count) {
		uint32_t unit = vec_pop(&cutter->used_units);

		add_ticks(cutter, unit, &cutter->ticks.items[unit]);
		cutter->ticks.items[unit] = (struct tick_sum){};
	}
	for (uint32_t i = cutter->first_used; i < cutter->end_used; i++) {
		struct piece *piece = &cutter->pieces.items[i];
		double width = (double)(piece->to - piece->from), share = width / length;
		struct bucket_entry sum = { .node = node };

		rate += piece->rise;
		sum.weight = round_next(&weight,
					piece->weight + rate * width + cutter->even_weight * share);
		sum.samples = round_next(&samples, piece->samples + cutter->even_samples * share);
		sum.events = round_next(&events, piece->events + cutter->even_events * share);
		piece->weight = piece->samples = piece->events = piece->rise = 0;
		if (piece->slice != SOURCE_SKIP && (sum.weight || sum.samples || sum.events))
			vec_push(sums, { i, sum });
	}
	cutter->even_weight = cutter->even_samples = cutter->even_events = 0;
	cutter->first_used = UINT32_MAX;
	cutter->end_used = 0;
}

void cutter_free(struct cutter *cutter)
{
	vec_free(&cutter->pieces);
	vec_free(&cutter->index);
	vec_free(&cutter->ticks);
	vec_free(&cutter->used_units);
}
