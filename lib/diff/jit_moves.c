#include "diff/jit_moves.h"

#include "languages/layer.h"

/* A move changes both of its functions by this factor at least, and shows this part of its cost at
 * the other end. */
#define MOVE_RATIO 2
#define MOVE_PART  0.5

static const struct frame *frame_of(const struct model *model, const struct candidate *candidate)
{
	return &model->pair->tree->frames.items[candidate->frame];
}

/* The frame of the nearest own function above a place, or else of the outermost function. */
static uint32_t find_owner(const struct model *model, uint32_t place)
{
	const struct profile *tree = model->pair->tree;
	const struct place *places = model->places.items;

	while (place != PROFILE_ROOT && places[place].parent != PROFILE_ROOT) {
		place = places[place].parent;
		if (frame_layer(profile_node_frame(tree, places[place].node)) == LAYER_OWN)
			break;
	}
	return tree->nodes.items[places[place].node].frame;
}

static bool is_sweeping(const struct measurement *measured)
{
	return fabs(measurement_excess(measured)) >= log(MOVE_RATIO);
}

static bool lies_under(const struct model *model, uint32_t place, uint32_t frame)
{
	for (; place != PROFILE_ROOT; place = model->places.items[place].parent)
		if (model->pair->tree->nodes.items[model->places.items[place].node].frame == frame)
			return true;
	return false;
}

/* Whether other functions under the owner lost what this one gained, or the reverse. */
static bool is_made_up_for(struct model *model, uint32_t owner, double cost)
{
	struct measurement other;
	double part = 0;

	vec_for_each(candidate, &model->candidates)
		if (!candidate->subtree && !candidate->chosen &&
		    frame_is_optimised_as_it_runs(frame_of(model, candidate)) &&
		    model_measure(model, candidate, false, &other) && is_sweeping(&other) &&
		    lies_under(model, other.place, owner))
			part += MAX(-measurement_cost(&other) / cost, 0);
	return part >= MOVE_PART;
}

/* A library seldom changes between two releases, so it is always in doubt. The service's own code
 * is in doubt only where the other end of a move can be seen. */
const struct candidate *jit_find_witness(struct model *model, const struct candidate *candidate,
					 const struct measurement *measured)
{
	const struct frame *frame = frame_of(model, candidate);
	uint32_t owner;

	if (!frame_is_optimised_as_it_runs(frame))
		return NULL;
	owner = find_owner(model, measured->place);
	if (frame_layer(frame) == LAYER_OWN &&
	    !(is_sweeping(measured) && is_made_up_for(model, owner, measurement_cost(measured))))
		return NULL;
	vec_for_each(witness, &model->candidates)
		if (witness->subtree && witness->frame == owner && witness != candidate)
			return witness;
	return NULL;
}
