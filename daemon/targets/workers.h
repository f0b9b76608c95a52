/* Has profiled programs' files parsed in other processes, the workers.
 *
 * A worker has no privileges, and is sealed: it can only compute, and read the files that it is
 * handed. If it crashes or hangs, it costs only the result for those files. Workers are forked by
 * one helper process, which is itself forked before the collector is confined. */
#pragma once

#include "targets/worker_task.h"

struct work_order {
	worker_task *task;
	struct cursor request;
	int files[WORKER_FILES]; /* they stay the caller's */
	size_t max_reply;
	/* Who wrote the files, as mapped_owner() says. A worker may be used again within the same
	 * bucket, but only for the same owner. */
	uint64_t owner;
	bool in_background; /* it has a worker of its own, at a lower priority */
	/* Optional, in the background only: runs first, before the seal, and may add files. */
	worker_task *download;
	/* Optional: answers worker_ask_for_file() with a descriptor or -1. It runs in the job, with
	 * the lock. The name comes from the worker, and so is not to be trusted. */
	int (*find_file)(void *context, const char *name);
	void *context;
};

struct worker_pool;

/* Forks, so call it before any thread, seccomp filter or large allocation. */
MUST_CHECK int workers_new(struct worker_pool **ret, struct error *err);

/* Call it once no job can use the pool. Accepts NULL. */
void workers_free(struct worker_pool *pool);

/* For a job, with the lock, which it lets go of while it waits. Appends the reply, or gives the
 * task's own error, or -E2BIG if the reply is too large, -ECHILD if the worker died, or -ETIME if
 * it was killed for passing a deadline. */
MUST_CHECK int workers_run(struct worker_pool *pool, const struct work_order *order,
			   struct buf *reply, struct error *err);

/* Call after each bucket, with the lock: ends the workers that are idle. */
void workers_end_bucket(struct worker_pool *pool);

/* poll() reports a hang-up on this once the helper has died. A confined process cannot start
 * another. */
int workers_lifeline(const struct worker_pool *pool);

/* Ends the helper and every worker, without waiting for them. */
void workers_stop(struct worker_pool *pool);
