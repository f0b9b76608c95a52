/* Reads one runtime's tasks: goroutines, asyncio's tasks, or virtual threads.
 *
 * A *look* is one reading of one process. It runs in a job, while the process goes on. The reader
 * first says where the runtime lists its tasks. A bounded number of them are then drawn, and the
 * reader reports the stack of each that is parked. The memory is untrusted, and changes while it is
 * read. A reader holds the collector's lock, except while it reads. */
#pragma once

#include "bpf/labels/keys.h"
#include "bpf/shared.h"
#include "runtimes/runtime.h"

#define TASK_STACK_WORDS 256

/* What is known of a parked task beside its stack. Together they are the `hint` in its sample's
 * key.
 */
enum task_sign {
	TASK_PARKED = 1 << 8,	    /* always set, and above any thread's hint */
	TASK_READY = 1 << 9,	    /* it has been woken, and waits for its turn to run */
	TASK_ON_ACCEPTED = 1 << 10, /* it is reading from a connection that its process accepted */
	TASK_ON_TASK = 1 << 11,	    /* it is waiting for other tasks to end */
	TASK_ON_MONITOR = 1 << 12,  /* it is waiting to enter one */
	TASK_LOOPS = 1 << 13,	    /* its function will come back to this wait */
	TASK_STANDS_BY = 1 << 14,   /* one or two have this stack, and have not woken for long */
	TASK_MULTIPLIES = 1 << 15,  /* ever more have this stack */
};

/* An array in the process. Each item starts with a handle, which is 0 if the item is empty. */
struct task_table {
	uint64_t address, count;
	uint32_t item_size, handle_size;
	bool has_tombstones; /* an item is also empty if its second word is all ones */
};

struct parked_task {
	/* As BPF would give them, so that they are named as any other stack is. */
	__u64 words[TASK_STACK_WORDS];
	uint32_t count;
	enum stack_end end;
	uint32_t signs; /* of enum task_sign */
	uint64_t stamp; /* tells this wait from the others of this task and of any other */
	struct own_labels labels;
	uint32_t labels_size;
};

struct task_look {
	struct runtime_process *process;
	struct mapped_file *file; /* that holds the runtime */
	struct worker_pool *workers;
	const struct label_keys *label_keys;
	void *state; /* the reader's own, kept between looks; NULL at first */

	/* For list() to fill in. Both may be used. */
	VEC(struct task_table) tables;
	VEC(uint64_t) handles;

	/* For read() to call. `index` is the task's among the handles that it was given. */
	void (*report)(struct task_look *look, size_t index, const struct parked_task *task);
	void *context;
};

struct task_reader {
	const char *tasks; /* what status calls them */
	size_t most;	   /* how many it reads in one look */

	/* -EAGAIN if the process has none so far. Any other error says why they cannot be read. */
	int (*list)(struct task_look *look, struct error *err);
	void (*read)(struct task_look *look, const uint64_t *handles, size_t count);
	void (*forget)(void *state);
};

/* Adds a word, or marks the stack as too deep and returns false. */
static inline bool parked_task_push(struct parked_task *task, __u64 word)
{
	if (task->count == TASK_STACK_WORDS) {
		task->end = STACK_TOO_DEEP;
		return false;
	}
	task->words[task->count++] = word;
	return true;
}
