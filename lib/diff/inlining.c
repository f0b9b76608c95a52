/* A function that one build calls and the other has inlined seems to vanish, while its caller seems
 * to grow. So each call that only one side makes is a suspect: if the other side has most of its
 * cost directly in the caller, the function is counted as part of the caller on both sides. */
#include <math.h>

#include "diff/inlining.h"

#define SELF	      PROFILE_NONE
#define VOTER_SAMPLES 8
#define FOUND_ENOUGH  0.5

/* What flows from a caller that is no suspect to its own code or to a callee that is none. */
struct flow {
	double direct[SIDES], through_suspects[SIDES];
};

/* All the nodes of one function, or of one call from one function. */
struct suspect {
	struct both total;
	double found; /* how much of its weight the other side has in its callers */
};

struct inlining_search {
	struct pair *pair;
	double scale; /* the target's weight for each unit of the base's, where nothing changed */
	VEC(struct suspect) suspects;
	uint32_t *suspect_of; /* by node; PROFILE_NONE for one that is not */
	uint32_t *anchor;     /* by node: the nearest at or above it that is no suspect */
	struct map flow_index;
	VEC(struct flow) flows;
};

struct vote {
	double ratio, weight;
};

static int compare_votes(const void *left, const void *right)
{
	return COMPARE(((const struct vote *)left)->ratio, ((const struct vote *)right)->ratio);
}

static double median_ratio(const struct pair *pair)
{
	AUTO_FREE VEC(struct vote) votes = {};
	double half = 0;

	for (size_t i = 0; i < pair->tree->frames.count; i++) {
		const struct amount *self = pair->function_self[i].of;
		double fewest = MIN(self[BASE].samples, self[TARGET].samples);

		if (fewest >= VOTER_SAMPLES)
			half += vec_push(&votes,
					 { self[TARGET].weight / self[BASE].weight, sqrt(fewest) })
					->weight /
				2;
	}
	vec_sort(&votes, compare_votes);
	/* One or two voters may be the very callers in question. */
	for (size_t i = 0; votes.count >= 3 && i < votes.count; i++) {
		half -= votes.items[i].weight;
		if (half <= 0)
			return votes.items[i].ratio;
	}
	return pair->sides[TARGET].total.weight / pair->sides[BASE].total.weight;
}

static struct flow *find_flow(struct inlining_search *search, uint32_t from_node, uint32_t to_frame)
{
	uint32_t caller = search->pair->tree->nodes.items[search->anchor[from_node]].frame;
	bool added;
	struct map_entry *entry =
		map_insert(&search->flow_index, (uint64_t)caller << 32 | to_frame, &added);

	if (added) {
		entry->value = search->flows.count;
		vec_push(&search->flows, {});
	}
	return &search->flows.items[entry->value];
}

static void add_flow(struct inlining_search *search, uint32_t from_node, uint32_t to_frame,
		     const struct both *amount)
{
	struct flow *flow = find_flow(search, from_node, to_frame);
	double *sums =
		search->anchor[from_node] == from_node ? flow->direct : flow->through_suspects;

	sums[BASE] += amount->of[BASE].weight;
	sums[TARGET] += amount->of[TARGET].weight;
}

static void trace_flows(struct inlining_search *search)
{
	const struct pair *pair = search->pair;

	add_flow(search, PROFILE_ROOT, SELF, &pair->self[PROFILE_ROOT]);
	for (uint32_t i = 1; i < pair->tree->nodes.count; i++) {
		const struct node *node = &pair->tree->nodes.items[i];
		bool suspect = search->suspect_of[i] != PROFILE_NONE;

		search->anchor[i] = suspect ? search->anchor[node->parent] : i;
		if (!suspect)
			add_flow(search, node->parent, node->frame, &pair->total[i]);
		if (both_samples(&pair->self[i]) > 0)
			add_flow(search, i, SELF, &pair->self[i]);
	}
}

/* How much of `amount`, which flows through a suspect, the other side has too. Callees count even
 * where the other side reaches them through a suspect of its own, as after a renaming. */
static double found_in_flow(struct inlining_search *search, uint32_t from_node, uint32_t to_frame,
			    const struct both *amount)
{
	const struct flow *flow = find_flow(search, from_node, to_frame);
	int side = amount->of[BASE].weight > 0 ? BASE : TARGET;
	double other = flow->direct[!side] + (to_frame == SELF ? 0 : flow->through_suspects[!side]);
	double spare =
		other * (side == BASE ? 1 / search->scale : search->scale) - flow->direct[side];

	if (amount->of[side].weight <= 0)
		return 0;
	return amount->of[side].weight * CLAMP(spare / flow->through_suspects[side], 0, 1);
}

static void weigh_suspects(struct inlining_search *search)
{
	const struct pair *pair = search->pair;
	AUTO_FREE double *found = xcalloc(pair->tree->nodes.count, sizeof(*found));

	for (uint32_t i = pair->tree->nodes.count; i-- > 1;) {
		const struct node *node = &pair->tree->nodes.items[i];

		if (search->suspect_of[i] != PROFILE_NONE) {
			found[i] += found_in_flow(search, i, SELF, &pair->self[i]);
			found[node->parent] += found[i];
			search->suspects.items[search->suspect_of[i]].found += found[i];
		} else if (search->suspect_of[node->parent] != PROFILE_NONE) {
			found[node->parent] +=
				found_in_flow(search, node->parent, node->frame, &pair->total[i]);
		}
	}
}

/* With SIDES, suspects are the functions that either side lacks; with a side, the calls that only
 * it makes. Returns whether there is any. */
static bool name_suspects(struct inlining_search *search, int side)
{
	const struct profile *tree = search->pair->tree;
	AUTO(map) struct map index = {};
	bool any = false;

	for (size_t i = 1; i < tree->nodes.count; i++) {
		const struct node *node = &tree->nodes.items[i];
		uint64_t caller = side == SIDES ? 0 : tree->nodes.items[node->parent].frame;
		bool added;
		struct map_entry *entry = map_insert(&index, caller << 32 | node->frame, &added);

		if (added) {
			entry->value = search->suspects.count;
			vec_push(&search->suspects, {});
		}
		search->suspect_of[i] = (uint32_t)entry->value;
		both_add(&search->suspects.items[entry->value].total, &search->pair->total[i]);
	}
	search->suspect_of[PROFILE_ROOT] = PROFILE_NONE;
	for (size_t i = 1; i < tree->nodes.count; i++) {
		const struct both *total = &search->suspects.items[search->suspect_of[i]].total;

		if (pair_surely_one_sided(search->pair, total) &&
		    (side == SIDES || both_only(total, side)))
			any = true;
		else
			search->suspect_of[i] = PROFILE_NONE;
	}
	return any;
}

static void absorb(const struct inlining_search *search)
{
	struct pair *pair = search->pair;
	AUTO_FREE uint32_t *frames = xcalloc(pair->tree->nodes.count, sizeof(*frames));
	AUTO_FREE bool *listed = xcalloc(pair->tree->frames.count, sizeof(*listed));
	bool any = false;

	vec_for_each(frame, &pair->absorbed)
		listed[*frame] = true;
	for (size_t i = 1; i < pair->tree->nodes.count; i++) {
		const struct suspect *suspect;

		frames[i] = pair->tree->nodes.items[i].frame;
		if (search->suspect_of[i] == PROFILE_NONE)
			continue;
		suspect = &search->suspects.items[search->suspect_of[i]];
		if (suspect->found < FOUND_ENOUGH * (suspect->total.of[BASE].weight +
						     suspect->total.of[TARGET].weight))
			continue;
		if (!listed[frames[i]])
			vec_push(&pair->absorbed, frames[i]);
		listed[frames[i]] = any = true;
		frames[i] = PROFILE_NONE;
	}
	if (any)
		pair_rebuild(pair, frames);
}

static void absorb_once(struct pair *pair, int side)
{
	AUTO_FREE uint32_t *suspect_of = xcalloc(pair->tree->nodes.count, sizeof(*suspect_of));
	AUTO_FREE uint32_t *anchor = xcalloc(pair->tree->nodes.count, sizeof(*anchor));
	struct inlining_search search = { pair, median_ratio(pair), .suspect_of = suspect_of,
					  .anchor = anchor };

	if (name_suspects(&search, side)) {
		trace_flows(&search);
		weigh_suspects(&search);
		absorb(&search);
	}
	vec_free(&search.suspects);
	vec_free(&search.flows);
	map_free(&search.flow_index);
}

void pair_absorb_inlined(struct pair *pair)
{
	if (pair->sides[BASE].total.weight <= 0 || pair->sides[TARGET].total.weight <= 0)
		return;
	absorb_once(pair, SIDES);
	absorb_once(pair, BASE);
	absorb_once(pair, TARGET);
}
