#include "naming/task_cause.h"

#include <fnmatch.h>

#include "languages/layer.h"
#include "languages/task_rules.h"
#include "runtimes/task_reader.h"

/* Only the frames near the leaf say what a task waits on. */
#define FRAMES_SEARCHED 24

struct stack_reading {
	enum task_wait wait;
	bool is_serving, has_own_code;
};

static enum task_wait rule_for(const char *name)
{
	for (const struct task_rule *const *rules = all_task_rules; *rules; rules++)
		for (const struct task_rule *rule = *rules; rule->pattern; rule++)
			if (*rule->pattern == *name &&
			    fnmatch(rule->pattern, name, FNM_NOESCAPE) == 0)
				return rule->wait;
	return ON_UNKNOWN;
}

/* A caller knows better than its callee what a wait is for: an HTTP client waits for the network
 * on a channel. But a lock is a lock, and a sleep a sleep, whoever calls it. */
static struct stack_reading read_stack(const struct profile *stacks, uint32_t node)
{
	struct stack_reading reading = {};

	for (size_t depth = 0; node != PROFILE_ROOT; node = stacks->nodes.items[node].parent) {
		const struct frame *frame = profile_node_frame(stacks, node);
		enum task_wait wait = rule_for(frame->name);
		bool is_settled = reading.wait == ON_LOCK || reading.wait == ON_TIMER ||
				  depth++ >= FRAMES_SEARCHED;

		reading.has_own_code |= frame_layer(frame) == LAYER_OWN;
		if (wait == IN_HANDLER)
			reading.is_serving = true;
		else if (wait != ON_UNKNOWN && !is_settled)
			reading.wait = wait;
	}
	return reading;
}

static bool waits_for_work(const struct stack_reading *reading, uint32_t signs)
{
	if (reading->wait == ON_NOTHING || (reading->wait == ON_READ && signs & TASK_ON_ACCEPTED))
		return true;
	if (reading->is_serving || reading->wait == ON_LOCK || signs & TASK_MULTIPLIES)
		return false;
	/* A library's own tasks, such as the reader of a pooled connection, work for others, whose
	 * waits say more. */
	if (!reading->has_own_code || reading->wait == ON_QUEUE)
		return true;
	if (reading->wait == ON_MESSAGE || reading->wait == ON_TASKS || reading->wait == ON_UNKNOWN)
		return signs & (TASK_LOOPS | TASK_STANDS_BY);
	return false;
}

enum wait_cause task_cause(uint32_t signs, const struct profile *stacks, uint32_t leaf)
{
	static const enum wait_cause causes[TASK_WAIT_COUNT] = {
		[ON_READ] = WAIT_NETWORK,   [ON_NETWORK] = WAIT_NETWORK, [ON_PIPE] = WAIT_PIPE,
		[ON_TIMER] = WAIT_SLEEP,    [ON_LOCK] = WAIT_LOCK,	 [ON_TASKS] = WAIT_CHILD,
		[ON_UNKNOWN] = WAIT_RESULT, [ON_QUEUE] = WAIT_RESULT,	 [ON_MESSAGE] = WAIT_RESULT,
	};
	struct stack_reading reading = read_stack(stacks, leaf);

	if (reading.wait == ON_UNKNOWN && signs & TASK_ON_TASK)
		reading.wait = ON_TASKS;
	if (signs & TASK_ON_MONITOR)
		reading.wait = ON_LOCK;
	if (signs & TASK_READY && (reading.has_own_code || reading.wait != ON_UNKNOWN))
		return WAIT_RUNQUEUE;
	return waits_for_work(&reading, signs) ? WAIT_IDLE : causes[reading.wait];
}
