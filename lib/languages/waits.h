/* Tells from a blocked thread's stack whether it waits for work, or is held up in the middle of it.
 *
 * An idle pool and a slow request make the same system calls. So first the call that the program
 * made is asked what it is for, such as a lock or a future. Where that could be anything, as with a
 * condition variable, the wait is real if the thread is in a piece of work that a server or a pool
 * has handed it. Each language's file says which functions do that handing.
 *
 * In each of these, `leaf` is the stack's node in `stacks`. */
#pragma once

#include "profile/capture.h"

/* For a thread in a futex. `otherwise` is for a stack whose names do not say. */
enum wait_cause parked_cause(const struct profile *stacks, uint32_t leaf,
			     enum wait_cause otherwise);

/* For a thread in epoll. */
enum wait_cause event_cause(const struct profile *stacks, uint32_t leaf);

/* For a thread that waits on a socket. */
enum wait_cause socket_cause(const struct profile *stacks, uint32_t leaf);

/* Whether a server has called it with a request, or an event loop with a callback. */
bool is_serving(const struct profile *stacks, uint32_t leaf);

/* That, or a pool has given it a task. */
bool is_at_work(const struct profile *stacks, uint32_t leaf);

/* Whether it is a thread that a runtime or a library keeps for itself, and no work has reached. */
bool is_housekeeping(const struct profile *stacks, uint32_t leaf);

/* Whether it is a runtime's own thread, on which no work waits when it reads a pipe or sleeps. */
bool is_runtime_listener(const struct profile *stacks, uint32_t leaf);

/* The node of the function that answers for the stack, as a hot spot does. */
uint32_t waiting_function(const struct profile *stacks, uint32_t leaf);

/* For a call that looks idle: WAIT_IDLE, unless a runtime is known to park its threads in it. */
enum wait_cause polling_cause(const struct profile *stacks, uint32_t leaf);

/* Notes in a stack's frames what the functions above would otherwise work out anew for each stack
 * that has them. */
void waits_study_stack(struct profile *stacks, uint32_t leaf);
