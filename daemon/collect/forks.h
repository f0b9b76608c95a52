/* Divides the memory that forked processes share, such as a server's workers.
 *
 * The kernel's counters have a shared page in full for each process. So for a *family*, the
 * processes that come from one by fork() alone, a job reads each member's proportional share from
 * /proc/PID/smaps_rollup. That walks its page tables, so it is done within a budget of time, and
 * the difference that it found is taken off the counters until the next reading.
 *
 * Each call takes the lock itself. */
#pragma once

#include "base/map.h"
#include "bpf/memory/shared.h"
#include "targets/process.h"

typedef VEC(struct resident_record) resident_list;

struct forks;

/* It is never freed: a job may be stuck in it. */
struct forks *forks_new(void);

/* Notes who is in a family now, and adds the readings that are due. */
void forks_prepare(struct forks *forks, const resident_list *residents, struct job_pool *jobs,
		   const struct process_table *processes, int64_t time);

/* If the process is in a family, lowers its pages to its share, and returns true. */
bool forks_take_share(const struct forks *forks, struct job_pool *jobs,
		      struct resident_record *resident);
