#include "stalls/cause.h"

#include "base/text.h"
#include "languages/language.h"
#include "languages/layer.h"

static const struct stall_cause causes[] = {
	{ CAUSE_CPU, .words = "computed for far longer than usual without going idle" },
	{ CAUSE_BLOCKED, .words = "blocked its event loop by sleeping or waiting" },
	{ CAUSE_THROTTLED, "was throttled, as its cgroup had used up its CPU quota",
	  .strikes_anywhere = true, .other = "the quota went to" },
	{ CAUSE_PAUSE, "was held up while its runtime stopped the world", .strikes_anywhere = true,
	  .other = "the runtime was in" },
	{ "runqueue", "was ready to run, but got no CPU", .strikes_anywhere = true },
	{ "lock", "waited for a lock", .other = "the lock was held by" },
	{ "disk", .words = "waited for the disk" },
	{ "network", .words = "waited on a socket" },
	{ "pipe", .words = "waited on a pipe" },
	{ "child", .words = "waited for a process or a thread to end" },
	{ "result", .words = "waited for another thread's result" },
	{ "other", .words = "was stopped, or waited in the kernel" },
};

const struct stall_cause *stall_cause_named(const char *name)
{
	const struct stall_cause *cause = causes;

	while (cause < &causes[ARRAY_SIZE(causes) - 1] && !text_equal(cause->name, name))
		cause++;
	return cause;
}

uint32_t stall_named_node(struct profile *stacks, uint32_t node)
{
	enum layer highest = LAYER_UNKNOWN;
	uint32_t best = node;

	for (; node != PROFILE_ROOT && highest != LAYER_OWN;
	     node = stacks->nodes.items[node].parent) {
		struct frame *frame = &stacks->frames.items[stacks->nodes.items[node].frame];
		enum layer layer = frame_layer(frame);

		frame->layer = layer;
		best = layer > highest ? node : best;
		highest = MAX(highest, layer);
	}
	return best;
}

static bool is_pause_frame(const struct frame *frame)
{
	for (const struct language *const *language = all_languages; *language; language++)
		for (const char *const *part = (*language)->pauses; part && *part; part++)
			if (strstr(frame->name, *part))
				return true;
	return false;
}

bool stack_is_paused(const struct profile *stacks, uint32_t node)
{
	for (; node != PROFILE_ROOT; node = stacks->nodes.items[node].parent)
		if (is_pause_frame(profile_node_frame(stacks, node)))
			return true;
	return false;
}
