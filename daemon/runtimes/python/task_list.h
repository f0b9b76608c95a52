/* Finds asyncio's tasks. Up to 3.13 they are in a WeakSet of the module asyncio.tasks. Since then
 * each thread has a linked list of its own.
 *
 * Offsets that a patch release may move, in the interpreter, a thread or a task, are found by
 * looking for a member that points at the right thing. */
#pragma once

#include "runtimes/python/objects.h"
#include "runtimes/task_reader.h"

/* All zeroes is a new one. */
struct python_task_list {
	uint64_t modules; /* the main interpreter's sys.modules */
	uint64_t set;
	uint32_t task_coroutine; /* an offset */
	uint32_t thread_tasks;	 /* the same, for the list's head */

	/* A long linked list is not walked at each look. These are the places where its nodes have
	 * been seen, and the node at which a walk ran out of time. */
	VEC(uint64_t) nodes;
	struct map node_index;
	uint64_t resume;
};

/* Adds a handle for each task to the look. -EAGAIN if the process has not used asyncio. */
int python_task_list_fill(struct python_task_list *list, struct python_heap *heap,
			  struct task_look *look);

/* The address of the task's pointer to its coroutine, or 0 if the handle leads to no task. The
 * future that it waits for is in the word before. */
uint64_t python_task_list_find(struct python_task_list *list, struct python_heap *heap,
			       uint64_t handle);

void python_task_list_free(struct python_task_list *list);
