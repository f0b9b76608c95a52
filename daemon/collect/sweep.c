#include "collect/sweep.h"

#include <stdatomic.h>

enum sweep_state {
	SWEEP_READING,
	SWEEP_PAUSING, /* it is using the caller's state, so the caller must wait */
	SWEEP_DONE,
	SWEEP_GIVEN_UP,
};

/* The job and the caller each hold a reference, under the lock. */
struct sweep_run {
	struct programs *programs;
	int64_t until;
	struct pause pause;
	_Atomic enum sweep_state state;
	pthread_cond_t ended;
	struct error err;
	int references;
};

static bool leave_reading(struct sweep_run *run, enum sweep_state next)
{
	enum sweep_state expected = SWEEP_READING;

	return atomic_compare_exchange_strong(&run->state, &expected, next);
}

static void release(struct sweep_run *run)
{
	if (--run->references == 0)
		free(run);
}

static int pause_run(void *context, struct error *err)
{
	struct sweep_run *run = context;
	int code;

	if (!leave_reading(run, SWEEP_PAUSING))
		return error_set(err, -ECANCELED, "the sweep was given up");
	code = run->pause.run(run->pause.context, err);
	job_await_mount(0);
	run->state = SWEEP_READING;
	return code;
}

static void run_sweep(struct job *job)
{
	struct sweep_run *run = job->subject;

	if (run->state == SWEEP_READING) {
		UNLOCKED;
		run->err.code = programs_sweep(run->programs, run->until,
					       (struct pause){ pause_run, run }, &run->err);
	}
	leave_reading(run, SWEEP_DONE);
	pthread_cond_signal(&run->ended);
	release(run);
}

static void give_up(struct job *job)
{
	struct sweep_run *run = job->subject;

	if (!leave_reading(run, SWEEP_GIVEN_UP))
		return;
	job->process = (pid_t)run->programs->control->sweep_pid;
	pthread_cond_signal(&run->ended);
}

/* Each stuck sweep keeps one of BPF's slots, and the last slot cannot get stuck. */
int sweep_in_job(struct job_pool *jobs, struct programs *programs, int64_t until,
		 struct pause pause, struct error *err)
{
	HOLD(jobs_lock(jobs));

	for (int tries = 0; tries < SWEEP_SLOTS; tries++) {
		struct sweep_run *run = xmalloc(sizeof(*run));
		bool done;

		*run = (struct sweep_run){
			programs,	until, pause, SWEEP_READING, PTHREAD_COND_INITIALIZER,
			.references = 2
		};
		jobs_add(jobs, &(struct job){ run_sweep, give_up, .subject = run,
					      .lane = LANE_SWEEP, .asker.payer = PAYER_DAEMON });
		while (run->state < SWEEP_DONE)
			pthread_cond_wait(&run->ended, &jobs_lock(jobs)->lock);
		done = run->state == SWEEP_DONE;
		if (done)
			*err = run->err;
		release(run);
		if (done)
			return err->code;
	}
	return 0;
}
