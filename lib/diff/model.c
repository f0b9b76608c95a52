#include "diff/model.h"

#include <math.h>

#include "diff/attribution.h"

/* A function with more than this of its time in its own code is measured by that alone. */
#define LEAF_SHARE 0.95

#define MAX_PLACES	  4096
#define MAX_FUNCTIONS	  1000
#define CANDIDATE_SAMPLES 10

/* Peers are enough with this many times the candidate's own samples, within these bounds. */
#define PEER_TIMES	  2
#define PEER_SAMPLES_LOW  50
#define PEER_SAMPLES_HIGH 3000
#define PEER_SAMPLES_SIDE 10
#define OUTSIDE_SAMPLES	  200

/* A larger drift is more likely the code's own doing than a neighbour's. */
#define MAX_DRIFT     0.5
#define DRIFT_SAMPLES 200

/* A candidate at one place. */
struct visit {
	bool seen;
	struct part_tally beneath;
	double served; /* the weight of the sites whose peers are here */
};

static void tally_add(struct part_tally *sum, const struct part_tally *more, double factor,
		      bool with_parts)
{
	float *into = &sum->parts[0][0][0];
	const float *from = &more->parts[0][0][0];

	for (int side = 0; side < SIDES; side++) {
		sum->sum.of[side].weight += factor * more->sum.of[side].weight;
		sum->sum.of[side].samples += factor * more->sum.of[side].samples;
		sum->sum.of[side].squares += factor * more->sum.of[side].squares;
	}
	for (size_t i = 0; with_parts && i < SIDES * CUTS * MAX_PARTS; i++)
		into[i] += (float)factor * from[i];
}

static double both_weight(const struct both *both)
{
	return both->of[BASE].weight + both->of[TARGET].weight;
}

struct ranked {
	double share;
	uint32_t id;
};

typedef VEC(struct ranked) ranking;

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return COMPARE(b->share, a->share) ?: COMPARE(a->id, b->id);
}

/* The heaviest `limit` of those with enough samples. In a tree a parent is never after its child.
 */
static void rank(const struct pair *pair, const struct both *amounts, size_t count, size_t limit,
		 ranking *ret)
{
	for (uint32_t i = 0; i < count; i++)
		if (both_samples(&amounts[i]) >= CANDIDATE_SAMPLES)
			vec_push(ret, { pair_share(pair, &amounts[i]), i });
	vec_sort(ret, compare_ranked);
	ret->count = MIN(ret->count, limit);
}

/* Returns, for each node, the nearest place at or above it. */
static uint32_t *add_places(struct model *model)
{
	const struct profile *tree = model->pair->tree;
	uint32_t *place_of = xcalloc(tree->nodes.count, sizeof(*place_of));
	AUTO_FREE ranking heaviest = {};

	rank(model->pair, model->pair->total, tree->nodes.count, MAX_PLACES, &heaviest);
	vec_for_each(kept, &heaviest)
		place_of[kept->id] = kept->id != PROFILE_ROOT;
	vec_push(&model->places, { .node = PROFILE_ROOT, .parent = PROFILE_NONE });
	for (uint32_t i = 1; i < tree->nodes.count; i++) {
		uint32_t parent = place_of[tree->nodes.items[i].parent];

		if (place_of[i])
			vec_push(&model->places,
				 { .node = i,
				   .parent = parent,
				   .depth = model->places.items[parent].depth + 1 });
		place_of[i] = place_of[i] ? model->places.count - 1 : parent;
	}
	return place_of;
}

/* Returns, for each frame, its candidate plus one, or 0. */
static uint32_t *add_own_candidates(struct model *model)
{
	const struct pair *pair = model->pair;
	uint32_t *candidate_of = xcalloc(pair->tree->frames.count + 1, sizeof(*candidate_of));
	AUTO_FREE ranking heaviest = {};

	rank(pair, pair->function_self, pair->tree->frames.count, MAX_FUNCTIONS, &heaviest);
	vec_for_each(function, &heaviest) {
		vec_push(&model->candidates, { .frame = function->id });
		candidate_of[function->id] = model->candidates.count;
	}
	return candidate_of;
}

static uint32_t find_cell(struct model *model, struct map *index, uint32_t place,
			  uint32_t candidate, bool in_kernel)
{
	bool added;
	struct map_entry *entry =
		map_insert(index, (uint64_t)place << 32 | candidate << 1 | in_kernel, &added);

	if (added) {
		entry->value = model->cells.count;
		if (candidate)
			vec_push(&model->candidates.items[candidate - 1].sites, model->cells.count);
		vec_push(&model->cells, { .place = place, .in_kernel = in_kernel });
	}
	return (uint32_t)entry->value;
}

static bool is_kernel(const struct pair *pair, uint32_t frame)
{
	return frame != PROFILE_NONE && pair->tree->frames.items[frame].kind == FRAME_KERNEL;
}

static void add_cells(struct model *model, const uint32_t *place_of)
{
	const struct pair *pair = model->pair;
	AUTO_FREE uint32_t *candidate_of = add_own_candidates(model);
	AUTO(map) struct map index = {};

	for (int side = 0; side < SIDES; side++) {
		vec_for_each(entry, &pair->sides[side].entries) {
			uint32_t frame = pair->tree->nodes.items[entry->node].frame;
			uint32_t cell = find_cell(model, &index, place_of[entry->node],
						  frame == PROFILE_NONE ? 0 : candidate_of[frame],
						  is_kernel(pair, frame));
			struct part_tally *tally = &model->cells.items[cell].tally;

			amount_add(&tally->sum.of[side], entry->amount);
			for (int cut = 0; cut < CUTS; cut++)
				tally->parts[side][cut][entry->part[cut]] +=
					(float)entry->amount.weight;
		}
	}
}

/* A function that calls nothing has no subtree to speak of, though it may take page faults. */
static bool is_leaf(const struct pair *pair, uint32_t frame)
{
	const struct both *self = &pair->function_self[frame],
			  *total = &pair->function_total[frame];

	return both_samples(total) - both_samples(self) < 1 ||
	       (self->of[BASE].weight > LEAF_SHARE * total->of[BASE].weight &&
		self->of[TARGET].weight > LEAF_SHARE * total->of[TARGET].weight);
}

static void add_subtree_candidates(struct model *model)
{
	const struct pair *pair = model->pair;
	AUTO_FREE uint32_t *candidate_of =
		xcalloc(pair->tree->frames.count + 1, sizeof(*candidate_of));
	const struct place *places = model->places.items;

	for (uint32_t i = 1; i < model->places.count; i++) {
		uint32_t frame = pair->tree->nodes.items[places[i].node].frame;
		uint32_t above = places[i].parent;

		while (above && pair->tree->nodes.items[places[above].node].frame != frame)
			above = places[above].parent;
		if (above || is_leaf(pair, frame))
			continue;
		if (!candidate_of[frame]) {
			vec_push(&model->candidates, { .frame = frame, .subtree = true });
			candidate_of[frame] = model->candidates.count;
		}
		vec_push(&model->candidates.items[candidate_of[frame] - 1].sites, i);
	}
}

/* Memory belongs to the function that allocated it, so no caller stands for what is beneath it. */
static bool is_memory(const struct pair *pair)
{
	const struct kind *kind = pair->sides[BASE].kind;

	return (kind && kind->level) || !strcmp(pair->tree->unit, UNIT_BYTES);
}

void model_build(struct model *model, const struct pair *pair)
{
	AUTO_FREE uint32_t *place_of = NULL;

	*model = (struct model){ .pair = pair, .stale = true };
	place_of = add_places(model);
	add_cells(model, place_of);
	if (!is_memory(pair))
		add_subtree_candidates(model);
	vec_for_each(cell, &model->cells)
		tally_add(&model->whole, &cell->tally, 1, true);
	model->visits = xcalloc(model->places.count, sizeof(*model->visits));
}

void model_free(struct model *model)
{
	vec_for_each(candidate, &model->candidates)
		vec_free(&candidate->sites);
	vec_free(&model->candidates);
	vec_free(&model->places);
	vec_free(&model->cells);
	vec_free(&model->visited);
	free(MOVE(model->visits));
}

void model_choose(struct model *model, struct candidate *candidate, bool chosen)
{
	candidate->chosen = chosen;
	model->stale = true;
	vec_for_each(site, &candidate->sites) {
		if (candidate->subtree)
			model->places.items[*site].detached = chosen;
		else
			model->cells.items[*site].explained = chosen;
	}
}

void model_set_stand_ins_aside(struct model *model, id_vec *aside)
{
	vec_for_each(candidate, &model->candidates) {
		if (candidate->subtree || candidate->chosen ||
		    !frame_is_never_a_finding(&model->pair->tree->frames.items[candidate->frame]))
			continue;
		model_choose(model, candidate, true);
		if (aside)
			vec_push(aside, candidate - model->candidates.items);
	}
}

void model_add_pools(struct model *model)
{
	struct place *places = model->places.items;

	vec_for_each(place, &model->places)
		place->pool = place->kernel = (struct part_tally){};
	vec_for_each(cell, &model->cells) {
		if (!cell->explained)
			tally_add(&places[cell->place].pool, &cell->tally, 1, true);
		if (!cell->explained && cell->in_kernel)
			tally_add(&places[cell->place].kernel, &cell->tally, 1, true);
	}
	for (size_t i = model->places.count; i-- > 1;) {
		if (places[i].detached)
			continue;
		tally_add(&places[places[i].parent].pool, &places[i].pool, 1, true);
		tally_add(&places[places[i].parent].kernel, &places[i].kernel, 1, true);
	}
	model->stale = false;
}

/* The next place to look for peers at; PROFILE_NONE if there is none. */
static uint32_t climb(const struct model *model, uint32_t place)
{
	return model->places.items[place].detached ? PROFILE_NONE :
						     model->places.items[place].parent;
}

struct site {
	const struct part_tally *tally;
	uint32_t place, first; /* where it is, and the first place to look for its peers at */
};

static struct site site_of(const struct model *model, const struct candidate *candidate,
			   uint32_t id)
{
	const struct cell *cell;

	if (candidate->subtree)
		return (struct site){ &model->places.items[id].pool, id,
				      model->places.items[id].parent };
	cell = &model->cells.items[id];
	return (struct site){ &cell->tally, cell->place, cell->place };
}

static void visit_ancestors(struct model *model, struct site site, bool with_parts)
{
	for (uint32_t at = site.first; at != PROFILE_NONE; at = climb(model, at)) {
		struct visit *visit = &model->visits[at];

		if (!visit->seen) {
			visit->seen = true;
			visit->served = 0;
			memset(&visit->beneath, 0,
			       with_parts ? sizeof(struct part_tally) : sizeof(struct both));
			vec_push(&model->visited, at);
		}
		tally_add(&visit->beneath, site.tally, 1, with_parts);
	}
}

static void take_away(struct both *from, const struct both *part)
{
	for (int side = 0; side < SIDES; side++) {
		from->of[side].weight -= part->of[side].weight;
		from->of[side].samples -= part->of[side].samples;
		from->of[side].squares -= part->of[side].squares;
	}
}

static struct both pool_at(const struct model *model, uint32_t place)
{
	struct both pool = model->places.items[place].pool.sum;

	if (model->user_peers)
		take_away(&pool, &model->places.items[place].kernel.sum);
	return pool;
}

static struct both peers_at(const struct model *model, uint32_t place)
{
	struct both peers = pool_at(model, place);

	take_away(&peers, &model->visits[place].beneath.sum);
	return peers;
}

/* The nearest place with enough peers, else the last that may be asked if it has any. */
static uint32_t find_peers(const struct model *model, uint32_t at, bool by_all)
{
	for (;; at = climb(model, at)) {
		struct both peers = peers_at(model, at);
		double own = both_samples(&model->visits[at].beneath.sum);
		double fewest = MIN(peers.of[BASE].samples, peers.of[TARGET].samples);

		if (!by_all && fewest >= PEER_SAMPLES_SIDE &&
		    both_samples(&peers) >=
			    CLAMP(PEER_TIMES * own, PEER_SAMPLES_LOW, PEER_SAMPLES_HIGH))
			return at;
		if (climb(model, at) == PROFILE_NONE)
			return fewest >= 1 ? at : PROFILE_NONE;
	}
}

static void assign_sites(struct model *model, const struct candidate *candidate, bool with_parts,
			 struct measurement *ret)
{
	double largest = -1;

	vec_for_each(id, &candidate->sites) {
		struct site site = site_of(model, candidate, *id);
		const struct amount *own = site.tally->sum.of;
		uint32_t at = find_peers(model, site.first, candidate->by_all);
		struct both peers;
		double excess;

		if (at == PROFILE_NONE)
			continue;
		peers = peers_at(model, at);
		excess = fabs(own[TARGET].weight -
			      own[BASE].weight * peers.of[TARGET].weight / peers.of[BASE].weight);
		if (excess > largest) {
			largest = excess;
			ret->place = site.place;
		}
		model->visits[at].served += both_weight(&site.tally->sum);
		tally_add(&ret->own, site.tally, 1, with_parts);
	}
}

/* Whether a place lies in no detached subtree. */
static bool reaches_root(const struct model *model, uint32_t place)
{
	while (climb(model, place) != PROFILE_NONE)
		place = climb(model, place);
	return place == PROFILE_ROOT;
}

static double ratio_outside(const struct model *model, uint32_t place)
{
	struct part_tally outside = model->places.items[PROFILE_ROOT].pool;
	const struct amount *rest = outside.sum.of;

	if (reaches_root(model, place))
		tally_add(&outside, &model->places.items[place].pool, -1, false);
	if (MIN(rest[BASE].samples, rest[TARGET].samples) < OUTSIDE_SAMPLES)
		return NAN;
	return log(rest[TARGET].weight / rest[BASE].weight);
}

static void add_expected(struct model *model, bool with_parts, struct measurement *ret)
{
	uint32_t main = PROFILE_NONE;

	vec_for_each(at, &model->visited) {
		const struct visit *visit = &model->visits[*at];
		struct both peers = peers_at(model, *at);
		double factor;

		if (visit->served <= 0)
			continue;
		factor = visit->served / both_weight(&peers);
		tally_add(&ret->expected, &model->places.items[*at].pool, factor, with_parts);
		tally_add(&ret->expected, &visit->beneath, -factor, with_parts);
		if (model->user_peers)
			tally_add(&ret->expected, &model->places.items[*at].kernel, -factor,
				  with_parts);
		for (int side = 0; side < SIDES; side++)
			ret->peer_variance[side] += factor * factor * peers.of[side].weight *
						    amount_grain(&peers.of[side]);
		if (main == PROFILE_NONE || visit->served > model->visits[main].served)
			main = *at;
	}
	if (main == PROFILE_NONE)
		return;
	for (int side = 0; side < SIDES; side++)
		ret->peer_variance[side] /= pow(ret->expected.sum.of[side].weight, 2);
	ret->outside = ratio_outside(model, main);
}

/* Where the sides have no code in common, that of one side is held against their totals. */
static void measure_against_whole(const struct model *model, const struct candidate *candidate,
				  bool with_parts, struct measurement *ret)
{
	vec_for_each(id, &candidate->sites) {
		struct site site = site_of(model, candidate, *id);

		if (!reaches_root(model, site.first))
			continue;
		tally_add(&ret->own, site.tally, 1, with_parts);
		ret->place = site.place;
	}
	tally_add(&ret->expected, &model->whole,
		  both_weight(&ret->own.sum) / both_weight(&model->whole.sum), with_parts);
	ret->outside = NAN;
}

/* What a system call costs depends on how requests are batched and threads are woken, so the kernel
 * is a poor yardstick for a program's code. It serves only where little else runs. */
static bool has_user_peers(const struct model *model, const struct candidate *candidate)
{
	const struct place *root = model->places.items;
	double own = both_samples(&model->pair->function_self[candidate->frame]);

	return !candidate->subtree && !is_kernel(model->pair, candidate->frame) &&
	       both_samples(&root->pool.sum) - both_samples(&root->kernel.sum) >=
		       own + MAX(own, PEER_SAMPLES_LOW);
}

static double find_drift(const struct pair *pair, const struct measurement *measured)
{
	const struct amount *others = measured->others.of;
	double drift = log(others[TARGET].weight / pair->sides[TARGET].work) -
		       log(others[BASE].weight / pair->sides[BASE].work);

	if (!isfinite(drift) || MIN(others[BASE].samples, others[TARGET].samples) < DRIFT_SAMPLES)
		return 0;
	return CLAMP(drift, -MAX_DRIFT, MAX_DRIFT);
}

static void scale_target(struct part_tally *tally, double factor)
{
	tally->sum.of[TARGET].weight *= factor;
	tally->sum.of[TARGET].squares *= factor * factor;
	for (int cut = 0; cut < CUTS; cut++)
		for (size_t i = 0; i < MAX_PARTS; i++)
			tally->parts[TARGET][cut][i] *= (float)factor;
}

bool model_measure(struct model *model, const struct candidate *candidate, bool with_parts,
		   struct measurement *ret)
{
	if (model->stale)
		model_add_pools(model);
	*ret = (struct measurement){};
	model->user_peers = has_user_peers(model, candidate);
	vec_for_each(id, &candidate->sites)
		visit_ancestors(model, site_of(model, candidate, *id), with_parts);
	assign_sites(model, candidate, with_parts, ret);
	add_expected(model, with_parts, ret);
	if (both_weight(&ret->own.sum) <= 0 &&
	    pair_surely_one_sided(model->pair, &model->pair->function_total[candidate->frame]))
		measure_against_whole(model, candidate, with_parts, ret);
	ret->others = pool_at(model, PROFILE_ROOT);
	take_away(&ret->others, &ret->own.sum);
	ret->drift = find_drift(model->pair, ret);
	scale_target(&ret->expected, exp(candidate->slope * ret->drift));
	while (model->visited.count)
		model->visits[vec_pop(&model->visited)].seen = false;
	return ret->expected.sum.of[BASE].weight > 0 && ret->expected.sum.of[TARGET].weight > 0;
}
