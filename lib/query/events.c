#include "query/events.h"

#include "base/text.h"

static uint64_t group_key(const struct profile *profile, uint32_t node)
{
	uint64_t key = 1;

	for (; node != PROFILE_ROOT; node = profile->nodes.items[node].parent)
		key = hash_string(profile_node_frame(profile, node)->name, key);
	return key;
}

int query_events(struct source *source, const struct query *query, struct query_events *ret,
		 struct error *err)
{
	struct query counting = *query;
	const struct profile *profile;

	if (!query->kind->event)
		return 0;
	counting.count_events = true;
	counting.lines = false;
	if (query_profile(source, &counting, false, &ret->counted, err) < 0)
		return error_code(err->code);
	profile = ret->counted.profile;
	functions_list(profile, BY_SELF, &ret->functions);
	groups_list(profile, &ret->groups);
	vec_for_each(row, &ret->functions)
		map_insert(&ret->index, hash_string(profile->frames.items[row->frame].name, 0),
			   NULL)
			->pointer = row;
	vec_for_each(row, &ret->groups)
		map_insert(&ret->index, group_key(profile, row->node), NULL)->pointer = row;
	return 0;
}

struct function_events events_of_function(const struct query_events *events, const char *name)
{
	const struct function_row *only = map_pointer(&events->index, hash_string(name, 0));
	struct function_events sum = {};

	if (only)
		return (struct function_events){ only->self.samples, only->total.samples };
	vec_for_each(row, &events->functions) {
		if (!text_equal(
			    frame_plain_name(&events->counted.profile->frames.items[row->frame]),
			    name))
			continue;
		sum.self += row->self.samples;
		sum.total += row->total.samples;
	}
	return sum;
}

uint64_t events_of_group(const struct query_events *events, const struct profile *profile,
			 uint32_t node)
{
	const struct group_row *row = map_pointer(&events->index, group_key(profile, node));

	return row ? row->total.samples : 0;
}

void query_events_free(struct query_events *events)
{
	query_profile_free(&events->counted);
	vec_free(&events->functions);
	vec_free(&events->groups);
	map_free(&events->index);
}
