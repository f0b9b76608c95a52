/* What the functions in a parked task's stack say of its wait. */
#pragma once

#include "profile/profile.h"

enum task_wait {
	ON_UNKNOWN,
	ON_NOTHING, /* for the next connection, request or signal: always idle */
	ON_QUEUE,   /* for an item, as a worker does: idle, unless it is serving a request */
	ON_MESSAGE, /* on a channel or an event, which may be for work or for a result */
	ON_READ,    /* for a socket's data: idle if the peer is a client */
	ON_NETWORK,
	ON_PIPE,
	ON_TIMER,
	ON_LOCK,
	ON_TASKS,
	IN_HANDLER, /* no wait: all that this function calls is serving a request */
	TASK_WAIT_COUNT,
};

struct task_reading {
	enum task_wait wait;
	bool is_serving, has_own_code;
	/* What follows "waits", where the stack says more than a cause does; otherwise NULL. */
	const char *object;
};

struct task_reading read_task_stack(const struct profile *stacks, uint32_t leaf);
