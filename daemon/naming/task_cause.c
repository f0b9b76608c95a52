#include "naming/task_cause.h"

#include "languages/task_rules.h"
#include "runtimes/task_reader.h"

static bool waits_for_work(const struct task_reading *reading, uint32_t signs)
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
	struct task_reading reading = read_task_stack(stacks, leaf);

	if (reading.wait == ON_UNKNOWN && signs & TASK_ON_TASK)
		reading.wait = ON_TASKS;
	if (signs & TASK_ON_MONITOR)
		reading.wait = ON_LOCK;
	if (signs & TASK_READY && (reading.has_own_code || reading.wait != ON_UNKNOWN))
		return WAIT_RUNQUEUE;
	return waits_for_work(&reading, signs) ? WAIT_IDLE : causes[reading.wait];
}
