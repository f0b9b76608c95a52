/* What the functions in a parked task's stack say of its wait. daemon/naming/task_cause.c applies
 * these.
 */
#pragma once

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

struct task_rule {
	const char *pattern; /* as for fnmatch(), but its first character is literal */
	enum task_wait wait;
};

/* A list for each language, ended by a zeroed item, and then NULL. A name's first match counts. */
extern const struct task_rule *const all_task_rules[];
