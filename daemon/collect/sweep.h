/* Runs the sweep in a job, since it reads the memory of sleeping threads, and that can block. */
#pragma once

#include "collect/programs.h"
#include "targets/jobs.h"

/* As programs_sweep(), but if the sweep stalls it is given up for a new one. Call it without the
 * lock. `pause` runs in the job's thread, while the caller's waits. */
MUST_CHECK int sweep_in_job(struct job_pool *jobs, struct programs *programs, int64_t until,
			    struct pause pause, struct error *err);
