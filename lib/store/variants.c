#include "store/variants.h"

#include <math.h>

#include "store/thin.h"

static int compare_entries(const struct variant *a, const struct variant *b)
{
	return COMPARE(a->row, b->row) ?: COMPARE(a->part.node, b->part.node);
}

/* As if the choices of 0 were written out too. */
static int compare_variants(const void *left, const void *right, void *variants)
{
	const struct variant *a = left, *b = right;
	const struct line_choice *of_a = variant_choices(variants, a);
	const struct line_choice *of_b = variant_choices(variants, b);
	int order = compare_entries(a, b);

	for (size_t i = 0; !order && i < MIN(a->choice_count, b->choice_count); i++)
		order = COMPARE(of_b[i].depth, of_a[i].depth) ?:
				COMPARE(of_a[i].choice, of_b[i].choice);
	return order ?: COMPARE(a->choice_count, b->choice_count);
}

static void sum_equal(struct variants *variants)
{
	struct variant *items = variants->list.items;
	size_t kept = 0;

	if (variants->list.count > 1)
		qsort_r(items, variants->list.count, sizeof(*items), compare_variants, variants);
	vec_for_each(variant, &variants->list) {
		if (kept && compare_variants(&items[kept - 1], variant, variants) == 0)
			entry_add(&items[kept - 1].part, &variant->part);
		else
			items[kept++] = *variant;
	}
	variants->list.count = kept;
}

static void thin_run(struct variant_run run, uint64_t quota, uint64_t seed, entry_vec *parts)
{
	parts->count = 0;
	for (uint32_t i = 0; i < run.count; i++) {
		vec_push(parts, run.items[i].part)->node = i;
		run.items[i].part = (struct bucket_entry){ .node = run.items[i].part.node };
	}
	thin_entries(parts, quota, NULL, hash_bytes(run.items, sizeof(run.items->row), seed));
	vec_for_each(part, parts)
		entry_add(&run.items[part->node].part, part);
}

static void thin(struct variants *variants, uint64_t extra, uint64_t seed)
{
	AUTO_FREE VEC(struct thin_share) shares = {};
	AUTO_FREE entry_vec parts = {};
	struct variant *next = variants->list.items;

	vec_for_each(variant, &variants->list) {
		if (variant == variants->list.items || compare_entries(variant - 1, variant) != 0)
			vec_push(&shares, {});
		vec_last(&shares).weight =
			add_capped(vec_last(&shares).weight, variant->part.samples);
		vec_last(&shares).stacks++;
	}
	thin_share_out(shares.items, shares.count, shares.count + extra);
	vec_for_each(share, &shares) {
		if (share->quota < share->stacks)
			thin_run((struct variant_run){ next, share->stacks }, share->quota,
				 seed + next->part.node, &parts);
		next += share->stacks;
	}
}

static void drop_unused(struct variants *variants)
{
	struct variants old = { .choices = variants->choices };
	size_t kept = 0;

	memset(&variants->choices, 0, sizeof(variants->choices));
	vec_for_each(variant, &variants->list) {
		const struct line_choice *choices = variant_choices(&old, variant);

		if (entry_is_empty(&variant->part))
			continue;
		variant->first_choice = (uint32_t)variants->choices.count;
		for (uint32_t i = 0; i < variant->choice_count; i++)
			vec_push(&variants->choices, choices[i]);
		variants->list.items[kept++] = *variant;
	}
	variants->list.count = kept;
	vec_free(&old.choices);
}

void variants_tidy(struct variants *variants, uint64_t extra, uint64_t seed)
{
	sum_equal(variants);
	if (variants->list.count > extra)
		thin(variants, extra, seed);
	drop_unused(variants);
}

struct variant_run variants_find(const struct variants *variants, uint64_t row, uint32_t node)
{
	const struct variant key = { row, .part.node = node };
	struct variant *items = variants->list.items;
	size_t low = 0, end = variants->list.count;

	while (low < end) {
		size_t middle = low + (end - low) / 2;

		if (compare_entries(&items[middle], &key) < 0)
			low = middle + 1;
		else
			end = middle;
	}
	while (end < variants->list.count && compare_entries(&items[end], &key) == 0)
		end++;
	return (struct variant_run){ end > low ? &items[low] : NULL, end - low };
}

/* Whether every part has about the same weight for each sample, as CPU time has. */
static bool weighs_evenly(struct variant_run run, const struct bucket_entry *sum)
{
	double each = (double)sum->weight / (double)MAX(sum->samples, 1U);

	for (size_t i = 0; i < run.count; i++)
		if (fabs((double)run.items[i].part.weight -
			 each * (double)run.items[i].part.samples) > each / 100)
			return false;
	return sum->samples > 0;
}

/* The part of `value` that `passed` of `whole` stands for. It rounds up by `phase` of a unit, so
 * that a single sample goes to each variant as often as it should. */
static uint64_t share_of(uint64_t value, uint64_t passed, uint64_t whole, uint32_t phase)
{
	return (uint64_t)(((unsigned __int128)value * passed +
			   ((unsigned __int128)whole * phase >> 32)) /
			  whole);
}

void variants_share(struct variant_run run, const struct bucket_entry *entry, entry_vec *shares)
{
	struct bucket_entry sum = {}, passed = {}, given = {};
	uint32_t phase = (uint32_t)hash_bytes(&entry->weight, sizeof(entry->weight), entry->node);
	bool by_samples;

	for (size_t i = 0; i < run.count; i++)
		entry_add(&sum, &run.items[i].part);
	/* Weights that follow their samples take fewer bytes. */
	by_samples = entry->samples &&
		     (sum.samples != entry->samples || sum.weight != entry->weight) &&
		     weighs_evenly(run, &sum);
	shares->count = 0;
	for (size_t i = 0; i < run.count; i++) {
		struct bucket_entry upto = *entry;

		entry_add(&passed, &run.items[i].part);
		if (i + 1 < run.count) {
			upto.samples = sum.samples ? share_of(entry->samples, passed.samples,
							      sum.samples, phase) :
						     0;
			upto.weight =
				by_samples ?
					scale_exactly(entry->weight, upto.samples, entry->samples) :
					scale_exactly(entry->weight, passed.weight, sum.weight);
			upto.events =
				by_samples ?
					scale_exactly(entry->events, upto.samples, entry->samples) :
					scale_exactly(entry->events, passed.events, sum.events);
		}
		vec_push(shares, { entry->node, upto.samples - given.samples,
				   upto.weight - given.weight, upto.events - given.events });
		given = upto;
	}
}

void variants_free(struct variants *variants)
{
	vec_free(&variants->list);
	vec_free(&variants->choices);
}
