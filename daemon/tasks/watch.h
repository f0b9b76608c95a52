/* One process whose tasks are read, and the job that takes one look at it. The caller locks. */
#pragma once

#include "runtimes/images.h"
#include "tasks/draw.h"
#include "tasks/tally.h"

struct task_watch {
	uint64_t key; /* the process's, as in a sample's key */
	struct process_ids ids;
	const struct task_reader *reader;
	struct image *image;		/* NULL for Go, which needs none */
	struct runtime_process process; /* used where there is no image */

	struct task_look look;
	struct task_draw draw;
	struct task_tallies tallies;

	struct job *job; /* that is looking, or will */
	int64_t owed;	 /* the time that this look stands for */

	/* What the looks have shown. */
	uint64_t looks;
	int64_t spent, cost; /* CPU time: in all, and lately for one look */
	int64_t moved;	     /* when a task last did */
	uint32_t misses;     /* looks in a row that found no list of tasks */
	char *problem;	     /* why its tasks cannot be read, or NULL */

	/* The scheduler's. */
	struct window stretch;
	int64_t due;
	uint32_t absences; /* buckets in a row without a sample of its threads */
};

/* The process is the image's, or else runs the Go program in `file`. NULL if no reader knows it.
 * The rest of `look` is the caller's to set. */
struct task_watch *task_watch_new(uint64_t key, struct process_ids ids, struct mapped_file *file,
				  struct image *image);

/* Has a look taken, to stand for `span` nanoseconds. */
void task_watch_look(struct task_watch *watch, struct job_pool *jobs, int64_t span);

/* It must have no job. */
void task_watch_free(struct task_watch *watch);
