#include "memory/event.h"

#include "base/text.h"
#include "languages/language.h"
#include "stalls/cause.h"

/* Where a signal's handler returns to, in glibc, musl, arm64's vDSO and Go. */
static const char *const signal_returns[] = { "__restore_rt", "__kernel_rt_sigreturn",
					      "runtime.sigreturn" };

/* The outermost frame whose name starts so, or PROFILE_ROOT. */
static uint32_t find_frame(const struct profile *stacks, uint32_t node, const char *name)
{
	uint32_t found = PROFILE_ROOT;

	for (; node != PROFILE_ROOT; node = stacks->nodes.items[node].parent)
		if (text_after(frame_plain_name(profile_node_frame(stacks, node)), name))
			found = node;
	return found;
}

static const struct fatal_error *find_fatal_error(const struct profile *stacks, uint32_t node)
{
	for (const struct language *const *language = all_languages; *language; language++)
		for (const struct fatal_error *error = (*language)->fatal_errors;
		     error && error->function; error++)
			if (find_frame(stacks, node, error->function) != PROFILE_ROOT)
				return error;
	return NULL;
}

const char *event_fatal_error(const struct profile *stacks, uint32_t node)
{
	const struct fatal_error *error = find_fatal_error(stacks, node);

	return error ? error->cause : NULL;
}

static uint32_t find_signal_return(const struct profile *stacks, uint32_t node)
{
	uint32_t found = PROFILE_ROOT;

	for (size_t i = 0; i < ARRAY_SIZE(signal_returns) && found == PROFILE_ROOT; i++)
		found = find_frame(stacks, node, signal_returns[i]);
	return found;
}

bool event_is_in_handler(const struct profile *stacks, uint32_t node)
{
	const struct fatal_error *error = find_fatal_error(stacks, node);

	return error ? error->is_handler : find_signal_return(stacks, node) != PROFILE_ROOT;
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

uint32_t event_named_node(const char *type, const struct labels *labels, struct profile *stacks,
			  uint32_t node)
{
	const struct fatal_error *error = find_fatal_error(stacks, node);
	/* Otherwise the stack ends in a call of exit() or abort(), whose own frames say nothing. */
	bool was_stopped = text_equal(type, EVENT_OOM_KILL) || *labels_get(labels, FACT_ADDRESS);
	uint32_t handler = was_stopped ? PROFILE_ROOT : find_signal_return(stacks, node);
	enum layer least =
		was_stopped || handler != PROFILE_ROOT ? LAYER_INTERPRETER : LAYER_LIBRARY;

	if (error && error->is_unwound)
		return PROFILE_ROOT;
	node = stall_named_node(
		stacks, handler == PROFILE_ROOT ? node : stacks->nodes.items[handler].parent);
	return node != PROFILE_ROOT && frame_layer(profile_node_frame(stacks, node)) >= least ?
		       node :
		       PROFILE_ROOT;
}

/* Where a process happened to be when it was killed makes no difference. */
uint64_t event_sort(const char *type, const struct labels *labels, const char *cause,
		    struct profile *stacks, uint32_t node)
{
	uint64_t sort = hash_string(labels_get(labels, "service"), hash_string(cause, 0));

	sort = hash_string(labels_get(labels, "release"), sort);
	if (text_equal(type, EVENT_OOM_KILL))
		return sort;
	if (*labels_get(labels, FACT_SENDER_PID))
		return hash_string(labels_get(labels, FACT_SENDER), sort + 1);
	node = event_named_node(type, labels, stacks, node);
	return node == PROFILE_ROOT ? sort :
				      hash_string(profile_node_frame(stacks, node)->name, sort);
}
