/* web/model/hot-spot.js is the twin of this file. tests/cases/hot-spots.json holds both to the same
 * answers. */
#include "query/hot_spot.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "languages/layer.h"
#include "languages/spelling.h"
#include "query/functions.h"
#include "query/tree.h"

#define FLAT_SHARE     0.05
#define DEEP_RECURSION 4 /* calls of one function beneath its first */
#define SPREAD_CALLERS 3
#define ENOUGH_SAMPLES 30

/* All but the profile and its total are arrays by node. */
struct search {
	const struct profile *profile;
	double total;
	uint32_t *functions;
	uint32_t *charged; /* the node that this one's weight is charged to */
	uint32_t *callees; /* the node beneath that one which says most of the call, or the root */
};

static void search_free(struct search *search)
{
	free(search->functions);
	free(search->charged);
	free(search->callees);
}
DEFINE_AUTO_VALUE(search, search_free);

static bool is_unnamed(const struct frame *frame)
{
	return strstr(frame->name, "+0x") ||
	       (frame->name[0] == '[' && frame_layer(frame) != LAYER_TASK);
}

/* Whether the names show that `inner` is a lambda, a closure or a comprehension written in `outer`,
 * or the class that the JVM makes to call one. */
static bool is_written_in(const char *inner, const char *outer)
{
	static const char *const marks[] = { "::{lambda",  "::$_",	  "::{{closure}}",
					     "::{closure", ".<locals>.<", "-range" };
	size_t length = (size_t)((strstr(outer, " (") ?: strchr(outer, '\0')) - outer);
	const char *method = memrchr(outer, '.', length), *rest;

	if (method && strncmp(inner, outer, method - outer) == 0) {
		size_t method_length = length - (size_t)(method + 1 - outer);

		if (text_after(inner + (method - outer), "$$Lambda"))
			return true;
		rest = text_after(inner + (method - outer), ".lambda$");
		if (rest && strncmp(rest, method + 1, method_length) == 0)
			return strchr(" $", rest[method_length]);
	}
	if (strncmp(inner, outer, length) != 0)
		return false;
	rest = inner + length;
	if (*rest == '(') /* C++ has the outer function's parameters there */
		return strstr(rest, marks[0]) || strstr(rest, marks[1]);
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (text_after(rest, marks[i]))
			return true;
	rest = text_after(rest, ".func");
	return rest && isdigit((unsigned char)*rest);
}

static bool is_part_of(const struct frame *inner, const struct frame *outer)
{
	return frame_layer(outer) == LAYER_OWN &&
	       is_written_in(frame_plain_name(inner), frame_plain_name(outer));
}

/* A lambda is charged to the function that it is written in, if that is the nearest own caller.
 * A stripped program has names only for the functions that it exports. An own function with no name
 * is charged to its caller, if that is an own function with one. */
static uint32_t *find_charged(const struct profile *profile)
{
	uint32_t *charged = profile_answerers(profile, NULL);

	for (uint32_t i = 1; i < profile->nodes.count; i++) {
		uint32_t parent = profile->nodes.items[i].parent;

		if (charged[i] != i || (parent != PROFILE_ROOT &&
					is_part_of(profile_node_frame(profile, i),
						   profile_node_frame(profile, charged[parent]))))
			charged[i] = charged[parent];
		else if (parent != PROFILE_ROOT && is_unnamed(profile_node_frame(profile, i)) &&
			 frame_layer(profile_node_frame(profile, parent)) == LAYER_OWN &&
			 !is_unnamed(profile_node_frame(profile, parent)))
			charged[i] = parent;
	}
	return charged;
}

/* How well a frame says what its caller is doing. An interpreter's inside says nothing: that is the
 * caller's own work. */
enum telling { TELLS_NOTHING, TELLS_LITTLE, TELLS_WELL };

static enum telling telling_of(const struct frame *frame)
{
	enum layer layer = frame_layer(frame);

	if (layer == LAYER_INTERPRETER || layer == LAYER_MARK ||
	    text_ends_with(frame->name, "@plt") || strstr(frame->name, "$$Lambda"))
		return TELLS_NOTHING;
	return layer <= LAYER_KERNEL || is_unnamed(frame) ? TELLS_LITTLE : TELLS_WELL;
}

static uint32_t *find_callees(const struct profile *profile, const uint32_t *answerers)
{
	AUTO_FREE uint8_t *tells = xcalloc(profile->frames.count + 1, sizeof(*tells));
	uint32_t *callees = xcalloc(profile->nodes.count, sizeof(*callees));
	const struct node *nodes = profile->nodes.items;

	for (size_t i = 0; i < profile->frames.count; i++)
		tells[i] = telling_of(&profile->frames.items[i]);
	for (uint32_t i = 1; i < profile->nodes.count; i++) {
		uint32_t above = callees[nodes[i].parent];
		enum telling best = above ? tells[nodes[above].frame] : TELLS_NOTHING;

		if (answerers[i] != i)
			callees[i] = tells[nodes[i].frame] > best ? i : above;
	}
	return callees;
}

/* A function, and all that is charged to it. */
struct candidate {
	uint32_t frame;
	double weight;
};

/* The heaviest of all functions, and of the service's own. */
static void find_heaviest(const struct search *search, struct candidate *any, struct candidate *own)
{
	const struct profile *profile = search->profile;
	AUTO_FREE double *weights = xcalloc(profile->frames.count + 1, sizeof(*weights));

	*any = *own = (struct candidate){ PROFILE_NONE, 0 };
	for (size_t i = 1; i < profile->nodes.count; i++)
		weights[MIN(search->functions[search->charged[i]], profile->frames.count)] +=
			profile->nodes.items[i].weight;
	for (uint32_t i = 0; i < profile->frames.count; i++) {
		if (weights[i] > any->weight)
			*any = (struct candidate){ i, weights[i] };
		if (weights[i] > own->weight && frame_layer(&profile->frames.items[i]) == LAYER_OWN)
			*own = (struct candidate){ i, weights[i] };
	}
}

/* Where no caller stands out, something that many of them call may, such as an allocator. If so,
 * this charges the callees instead. */
static void try_callees(struct search *search, struct candidate *best)
{
	size_t count = search->profile->nodes.count;
	AUTO_FREE uint32_t *charged = xcalloc(count, sizeof(*charged));
	struct search trial = *search;
	struct candidate any, own;

	for (size_t i = 0; i < count; i++)
		charged[i] = search->callees[i] ?: search->charged[i];
	trial.charged = charged;
	find_heaviest(&trial, &any, &own);
	if (any.weight < FLAT_SHARE * search->total)
		return;
	*best = any;
	memcpy(search->charged, charged, count * sizeof(*charged));
	memset(search->callees, 0, count * sizeof(*charged));
}

/* Adds up weight by key, and keeps the heaviest. The first to get ahead wins a tie. */
struct election {
	struct map votes;
	uint32_t winner; /* what was given with the heaviest key */
	double weight;
};

static void vote(struct election *election, uint64_t key, uint32_t value, double weight)
{
	struct map_entry *entry = map_insert(&election->votes, key, NULL);
	double sum;

	memcpy(&sum, &entry->value, sizeof(sum));
	sum += weight;
	memcpy(&entry->value, &sum, sizeof(sum));
	if (sum > election->weight)
		*election = (struct election){ election->votes, value, sum };
}

/* How the hot spot's weight lies. */
struct evidence {
	struct election path, caller, callee, line, cause;
	double waiting, recursive, in_callees;
	uint32_t depth;
};

static void evidence_free(struct evidence *evidence)
{
	map_free(&evidence->path.votes);
	map_free(&evidence->caller.votes);
	map_free(&evidence->callee.votes);
	map_free(&evidence->line.votes);
	map_free(&evidence->cause.votes);
}
DEFINE_AUTO_VALUE(evidence, evidence_free);

static bool is_charged(const struct search *search, uint32_t node, const struct hot_spot *spot)
{
	return search->functions[search->charged[node]] == spot->frame &&
	       search->profile->nodes.items[node].weight > 0;
}

static void gather(const struct search *search, struct hot_spot *spot, struct evidence *evidence)
{
	const struct profile *profile = search->profile;
	const uint32_t *functions = search->functions;
	const struct node *nodes = profile->nodes.items;
	/* The most times that any one function recurs on each stack. */
	AUTO_FREE uint32_t *depths = tree_count_repeats(profile, functions, profile->frames.count);
	/* Equal for stacks that differ only in their lines. */
	AUTO_FREE uint64_t *paths = xcalloc(profile->nodes.count, sizeof(*paths));

	for (uint32_t i = 1; i < profile->nodes.count; i++) {
		uint32_t step = functions[i] == PROFILE_NONE ? nodes[i].frame : functions[i];
		uint32_t at = search->charged[i], caller = functions[nodes[at].parent];
		uint32_t callee = functions[search->callees[i]];

		depths[i] = MAX(depths[i], depths[nodes[i].parent]);
		paths[i] = hash_bytes(&step, sizeof(step), paths[nodes[i].parent]);
		if (!is_charged(search, i, spot))
			continue;
		spot->self.weight += nodes[i].weight;
		spot->self.samples += nodes[i].samples;
		vote(&evidence->path, paths[at], at, nodes[i].weight);
		vote(&evidence->caller, caller, caller, nodes[i].weight);
		if (callee != PROFILE_NONE) {
			vote(&evidence->callee, callee, callee, nodes[i].weight);
			evidence->in_callees += nodes[i].weight;
		}
		evidence->recursive += depths[at] >= DEEP_RECURSION ? nodes[i].weight : 0;
		evidence->depth = MAX(evidence->depth, depths[at] + 1);
	}
	spot->node = evidence->path.winner;
	spot->callers = evidence->caller.votes.count -
			(map_find(&evidence->caller.votes, PROFILE_NONE) != NULL);
	spot->callee = evidence->callee.weight > spot->self.weight / 2 ? evidence->callee.winner :
									 PROFILE_NONE;
}

/* Where a callee is named, the line is one that calls it. */
static void find_line(const struct search *search, struct hot_spot *spot, struct evidence *evidence)
{
	const struct profile *profile = search->profile;

	for (uint32_t i = 1; i < profile->nodes.count; i++) {
		uint32_t line = profile_node_frame(profile, search->charged[i])->at;

		if (line && is_charged(search, i, spot) &&
		    (spot->callee == PROFILE_NONE ||
		     spot->callee == search->functions[search->callees[i]]))
			vote(&evidence->line, line, line, profile->nodes.items[i].weight);
	}
	spot->line = evidence->line.winner;
}

static void find_cause(const struct search *search, const stack_part_vec *parts,
		       struct hot_spot *spot, struct evidence *evidence)
{
	vec_for_each(part, parts) {
		if (!part->wait || !is_charged(search, part->node, spot))
			continue;
		evidence->waiting += part->weight;
		vote(&evidence->cause, part->wait, part->wait, part->weight);
	}
	if (evidence->waiting > spot->self.weight / 2)
		spot->wait = evidence->cause.winner;
}

static enum hot_shape choose_shape(const struct hot_spot *spot, const struct evidence *evidence)
{
	double half = spot->self.weight / 2;

	if (spot->share < FLAT_SHARE)
		return SHAPE_FLAT;
	if (spot->wait)
		return SHAPE_WAITING;
	if (evidence->recursive > half)
		return SHAPE_RECURSION;
	if (spot->callers >= SPREAD_CALLERS && evidence->caller.weight <= half)
		return SHAPE_SPREAD;
	return SHAPE_PLATEAU;
}

static void explain(const struct profile *profile, const struct hot_spot *spot,
		    const struct evidence *evidence, struct buf *out)
{
	AUTO(buf) struct buf callee = {};
	AUTO(buf) struct buf name = {};
	AUTO(buf) struct buf call = {};

	if (spot->shape == SHAPE_FLAT) {
		buf_printf(out, "No function stands out: the highest, %s, has %.1f%%.", spot->place,
			   100 * spot->share);
		return;
	}
	if (evidence->callee.weight > 0)
		name_shorten(
			frame_call_name(&profile->frames.items[evidence->callee.winner], &name),
			&call);
	if (spot->callee != PROFILE_NONE)
		buf_printf(&callee, " in %.200s", buf_text(&call));
	buf_printf(out, "%s has %.1f%% of the total", spot->place, 100 * spot->share);
	if (spot->wait)
		buf_printf(out, ", mostly waiting%s%s", wait_cause_object(spot->wait),
			   buf_text(&callee));
	else if (callee.size)
		buf_printf(out, ", mostly%s", buf_text(&callee));
	else if (evidence->in_callees > spot->self.weight / 2)
		buf_printf(out, ", mostly in calls, led by %.200s (%.0f%% of its time)",
			   buf_text(&call),
			   round(100 * (evidence->callee.weight / spot->self.weight)));
	else if (frame_layer(&profile->frames.items[spot->frame]) == LAYER_OWN)
		buf_add_text(out, ", mostly in its own code");
	if (spot->shape == SHAPE_RECURSION)
		buf_printf(out, ", within recursion up to %u calls deep", evidence->depth);
	if (spot->shape == SHAPE_SPREAD)
		buf_printf(out, ", spread over %zu callers, none with more than %.0f%% of it",
			   spot->callers,
			   ceil(100 * (evidence->caller.weight / spot->self.weight)));
	buf_add_char(out, '.');
}

static void describe(const struct search *search, const stack_part_vec *parts,
		     struct hot_spot *spot, struct buf *summary)
{
	AUTO(evidence) struct evidence evidence = {};
	AUTO(buf) struct buf place = {};

	gather(search, spot, &evidence);
	find_line(search, spot, &evidence);
	if (parts)
		find_cause(search, parts, spot, &evidence);
	spot->share = spot->self.weight / search->total;
	spot->shape = choose_shape(spot, &evidence);
	/* Long waits are timed, not sampled, so a few of them are evidence enough. */
	spot->too_few_samples = spot->self.samples < ENOUGH_SAMPLES && !spot->wait;
	snprintf(spot->place, sizeof(spot->place), "%s",
		 frame_place(&search->profile->frames.items[spot->frame], spot->line, &place));
	explain(search->profile, spot, &evidence, summary);
	if (spot->too_few_samples)
		buf_printf(summary, " That rests on %zu sample%s, too few to be sure.",
			   (size_t)spot->self.samples, spot->self.samples == 1 ? "" : "s");
}

bool hot_spot_find(const struct profile *profile, const stack_part_vec *parts, struct hot_spot *ret)
{
	AUTO(search) struct search search = { .profile = profile,
					      .total = profile_total(profile).weight,
					      .functions = functions_by_node(profile),
					      .charged = find_charged(profile) };
	AUTO(buf) struct buf summary = {};
	AUTO(buf) struct buf name = {};
	struct candidate any, own;
	struct hot_spot spot = {};

	search.callees = find_callees(profile, search.charged);
	find_heaviest(&search, &any, &own);
	if (any.frame == PROFILE_NONE)
		return false;
	if (any.weight < FLAT_SHARE * search.total)
		try_callees(&search, &any);
	spot.frame = own.weight < FLAT_SHARE * search.total ? any.frame : own.frame;
	describe(&search, parts, &spot, &summary);
	if (any.frame != spot.frame)
		buf_printf(&summary, " Outside the service's own code, %.200s has %.1f%%.",
			   name_shorten(profile->frames.items[any.frame].name, &name),
			   100 * (any.weight / search.total));
	snprintf(spot.summary, sizeof(spot.summary), "%s", buf_text(&summary));
	*ret = spot;
	return true;
}

void hot_spot_blame_holder(struct hot_spot *spot)
{
	spot->callee = PROFILE_NONE;
	spot->too_few_samples = false;
	snprintf(spot->summary, sizeof(spot->summary),
		 "%s held the lock for %.1f%% of the time that others waited.", spot->place,
		 100 * spot->share);
}

const char *hot_shape_name(enum hot_shape shape)
{
	static const char *const names[] = { "plateau", "spread", "recursion", "waiting", "flat" };

	return names[shape];
}
