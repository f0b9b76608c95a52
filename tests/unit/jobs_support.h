/* For tests that run the collector's jobs. A pool lasts until the exit, so they share one. */
#pragma once

#include "base/clock.h"
#include "targets/jobs.h"

static inline struct job_pool *shared_jobs(void)
{
	static struct job_pool *pool;

	return pool = pool ?: jobs_new();
}

/* Waits for the jobs that a bucket would wait for. */
static inline void await_jobs(struct job_pool *pool)
{
	HOLD(jobs_lock(pool));

	while (jobs_are_pending(pool, INT64_MAX))
		monitor_wait(jobs_lock(pool), clock_monotonic() + MILLISECOND);
}
