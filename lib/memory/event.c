#include "memory/event.h"

#include "base/text.h"
#include "languages/language.h"
#include "stalls/cause.h"

static bool stack_has(const struct profile *stacks, uint32_t node, const char *name)
{
	for (; node != PROFILE_ROOT; node = stacks->nodes.items[node].parent)
		if (text_after(frame_plain_name(profile_node_frame(stacks, node)), name))
			return true;
	return false;
}

const char *event_fatal_error(const struct profile *stacks, uint32_t node)
{
	for (const struct language *const *language = all_languages; *language; language++)
		for (const struct fatal_error *error = (*language)->fatal_errors;
		     error && error->function; error++)
			if (stack_has(stacks, node, error->function))
				return error->cause;
	return NULL;
}

const char *event_cause_words(const char *cause)
{
	if (text_equal(cause, CAUSE_CGROUP_LIMIT))
		return "was killed when its cgroup reached its memory limit";
	if (text_equal(cause, CAUSE_HOST_MEMORY))
		return "was killed when the host ran out of memory";
	for (const struct language *const *language = all_languages; *language; language++)
		for (const struct fatal_error *error = (*language)->fatal_errors;
		     error && error->function; error++)
			if (text_equal(error->cause, cause) && error->words)
				return error->words;
	return NULL;
}

uint64_t event_sort(const struct labels *labels, const char *cause, struct profile *stacks,
		    uint32_t node)
{
	uint64_t sort = hash_string(labels_get(labels, "service"), hash_string(cause, 0));

	sort = hash_string(labels_get(labels, "release"), sort);
	node = stacks ? stall_named_node(stacks, node) : PROFILE_ROOT;
	return node == PROFILE_ROOT ? sort :
				      hash_string(profile_node_frame(stacks, node)->name, sort);
}
