/* The collector's one lock, and the threads that do whatever could block.
 *
 * Any call on a profiled program's file, and any read of its memory, can take for ever: a mount may
 * have stalled. So the sampling loop makes none. It adds a job, and goes on.
 *
 * The lock guards all the records of files and processes. A job's function is called with the lock
 * held, and lets go of it around each call that could block:
 *
 *	{
 *		UNLOCKED;
 *		got = pread(fd, ...);
 *	}
 *
 * A job that waits for longer than STALL_AFTER is stalled. It keeps its thread, since the kernel
 *may not give that back, but no bucket and no other job waits for it any longer. */
#pragma once

#include <sys/types.h>

#include "base/monitor.h"
#include "base/vec.h"
#include "bpf/shares.h"

/* Each lane runs one job at a time, and starts another only beside those that are slow. */
enum job_lane {
	/* A bucket is held back for these. */
	LANE_OPEN,    /* opens a file, if possible while its process lives */
	LANE_PROCESS, /* reads a process's memory, or its files in /proc */
	LANE_TABLES,
	LANE_NAMES,
	LANE_SOURCE,

	LANE_FIRST_BACKGROUND,
	LANE_SWEEP = LANE_FIRST_BACKGROUND, /* the loop itself waits for this one */
	LANE_TASKS,
	LANE_DWARF,
	LANE_DOWNLOAD,
	LANE_CHORES,
	LANE_COUNT,
};

struct process_ids {
	pid_t pid; /* of any of its threads; 0 for none */
	uid_t uid;
	gid_t gid;
	uint32_t payer; /* for its share of each budget */
};

struct job {
	void (*run)(struct job *job);
	/* Optional. Called with the lock, each time that it stalls or is stuck behind stalled jobs.
	 */
	void (*on_stall)(struct job *job);
	void *context, *subject;
	int fd; /* for `run`, if it needs one */

	enum job_lane lane;
	struct process_ids asker; /* users take turns, and none may take all the threads */
	uint64_t size;		  /* of one user's jobs in a lane, the smallest goes first */
	/* When the need for it arose, on the monotonic clock. If left 0, that is now, or the time
	 * of the job that adds it. */
	int64_t cause;
	_Atomic dev_t mount; /* that it waits for, or will; 0 for none */

	/* The rest is the pool's. */
	struct job_pool *pool;
	pid_t thread;
	_Atomic pid_t process;	       /* that it waits for, if not for a mount */
	_Atomic int64_t waiting_since; /* 0 unless it is in a call that could block */
	int64_t started, stalled_since;
	char *mount_name; /* once it has stalled on one */
};

struct job_pool;

/* Its threads start with the first job, and so inherit the privileges that are left by then. It
 * lasts until the exit, since a job may never end. */
ALLOCATES struct job_pool *jobs_new(void);

/* For HOLD(). All below need it, unless they say otherwise. */
struct monitor *jobs_lock(struct job_pool *pool);

/* Takes a copy, which lasts until its `run` returns. */
struct job *jobs_add(struct job_pool *pool, const struct job *job);

/* Closing a file can block too. Takes the descriptor over, unless it is -1. */
void jobs_close(struct job_pool *pool, int fd, struct process_ids asker);

size_t jobs_queued(const struct job_pool *pool, enum job_lane lane);

/* Whether the payer may queue another job in a lane where `limit` may wait in all. */
bool jobs_have_room(const struct job_pool *pool, enum job_lane lane, uint32_t payer, size_t limit);

/* Whether a bucket should wait for a job whose cause was no later than `time`. */
bool jobs_are_pending(const struct job_pool *pool, int64_t time);

/* A mount, or else a process, that does not answer. */
struct stall {
	dev_t mount;
	const char *mount_name; /* valid while the lock is held */
	pid_t process;
	int64_t since;
};

typedef VEC(struct stall) stall_vec;

/* Adds each once. */
void jobs_list_stalls(const struct job_pool *pool, stall_vec *out);

/* What follows is for a job's own thread, with or without the lock. In any other thread there is no
 * job and no lock, and these do nothing. */

/* NULL if there is none. */
struct job *job_current(void);

/* Who pays for it; root if there is none. */
uint32_t job_payer(void);

/* Lets go of the lock until the end of the scope. It may be nested. */
#define UNLOCKED AUTO(job_relock) UNUSED bool unlocked_ = job_unlock()

bool job_unlock(void);
void job_relock_auto(const bool *unlocked);

/* Say what the next call may wait for. Each also counts as a sign of progress. */
void job_await_mount(dev_t mount);
void job_await_process(pid_t pid);

/* How many of the same user's jobs are stalled on the mount. */
size_t job_stalls_on(dev_t mount);

/* Closes a file without the lock, and sets it to -1. Accepts -1. */
void job_close(int *fd);

static inline void job_file_auto(int *fd)
{
	job_close(fd);
}

/* As AUTO_CLOSE, for a profiled program's file. */
#define AUTO_JOB_CLOSE AUTO(job_file)
