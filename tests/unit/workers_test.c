/* Jobs and sealed workers: what crashes, hangs or stalls holds up nothing else. */
#include "test.h"

#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>

#include "jobs_support.h"
#include "targets/workers.h"

static struct job_pool *jobs;
static struct worker_pool *workers;

struct work_outcome {
	struct work_order order;
	struct buf reply;
	struct error err;
	_Atomic bool done;
};

static int count_calls(UNUSED struct cursor request, UNUSED int files[WORKER_FILES],
		       struct buf *reply, UNUSED struct error *err)
{
	static int calls;

	buf_printf(reply, "call %d", ++calls);
	return 0;
}

static int open_a_file(UNUSED struct cursor request, UNUSED int files[WORKER_FILES],
		       UNUSED struct buf *reply, struct error *err)
{
	return open("/dev/null", O_RDONLY) < 0 ? error_errno(err, "refused") : 0;
}

static int crash(UNUSED struct cursor request, UNUSED int files[WORKER_FILES],
		 UNUSED struct buf *reply, UNUSED struct error *err)
{
	_exit(1);
}

/* It holds the writing end of a pipe, which closes only when it dies. */
static int hang(UNUSED struct cursor request, UNUSED int files[WORKER_FILES],
		UNUSED struct buf *reply, UNUSED struct error *err)
{
	sigset_t all;
	sem_t never;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	sem_init(&never, 0, 0);
	return sem_wait(&never);
}

static void run_order(struct job *job)
{
	struct work_outcome *outcome = job->subject;

	outcome->err.code = workers_run(workers, &outcome->order, &outcome->reply, &outcome->err);
	outcome->done = true;
}

static void begin(struct work_outcome *outcome, worker_task *task, uint64_t owner, int fd)
{
	HOLD(jobs_lock(jobs));

	outcome->order = (struct work_order){
		task, cursor_over(NULL, 0), { fd, -1, -1 }, 16, .owner = owner
	};
	jobs_add(jobs, &(struct job){ run_order, .subject = outcome, .lane = LANE_NAMES });
}

static void expect(worker_task *task, uint64_t owner, int code, const char *reply)
{
	struct work_outcome outcome = {};

	begin(&outcome, task, owner, -1);
	while (!outcome.done)
		usleep(1000);
	assert_int_equal(outcome.err.code, code);
	assert_string_equal(buf_text(&outcome.reply), reply);
	buf_free(&outcome.reply);
}

static bool is_pending(void)
{
	HOLD(jobs_lock(jobs));

	return jobs_are_pending(jobs, INT64_MAX);
}

static void a_worker_serves_one_owner_only(void **state UNUSED)
{
	expect(count_calls, 1001, 0, "call 1");
	expect(count_calls, 1002, 0, "call 1");
	expect(count_calls, 1001, 0, "call 2");
}

static void a_worker_can_open_nothing(void **state UNUSED)
{
	expect(open_a_file, 0, -EPERM, "");
}

static void a_crash_costs_one_order(void **state UNUSED)
{
	expect(crash, 7, -ECHILD, "");
	expect(count_calls, 7, 0, "call 1");
}

static void a_worker_that_hangs_is_passed_over_and_then_killed(void **state UNUSED)
{
	struct work_outcome hung = {};
	int ends[2];
	char byte;

	assert_int_equal(pipe(ends), 0);
	begin(&hung, hang, 8, ends[1]);
	expect(count_calls, 8, 0, "call 1");
	while (is_pending())
		usleep(1000);
	assert_false(hung.done);
	while (!hung.done)
		usleep(1000);
	assert_int_equal(hung.err.code, -ETIME);
	close(ends[1]);
	assert_int_equal(read(ends[0], &byte, 1), 0);
	close(ends[0]);
}

static void wait_for_mount(struct job *job)
{
	UNLOCKED;

	sem_wait(job->subject);
}

static void one_users_stalled_jobs_leave_threads_for_others(void **state UNUSED)
{
	const int count = 1000;
	sem_t answers;

	sem_init(&answers, 0, 0);
	for (int i = 0; i < count; i++) {
		HOLD(jobs_lock(jobs));
		jobs_add(jobs, &(struct job){ wait_for_mount, .subject = &answers,
					      .lane = LANE_NAMES, .asker.payer = 1, .mount = 99 });
	}
	while (is_pending())
		usleep(1000);
	expect(count_calls, 9, 0, "call 1");
	for (int i = 0; i < count; i++)
		sem_post(&answers);
	for (int left = 1; left; usleep(1000))
		sem_getvalue(&answers, &left);
	await_jobs(jobs);
}

static void note_turn(struct job *job)
{
	buf_add_char(job->context, (char)('0' + job->asker.payer));
}

static void users_take_turns_whatever_the_sizes_of_their_jobs(UNUSED void **state)
{
	AUTO(buf) struct buf turns = {};

	{
		HOLD(jobs_lock(jobs));
		for (uint32_t i = 0; i < 8; i++)
			jobs_add(jobs,
				 &(struct job){ note_turn, .context = &turns, .lane = LANE_TABLES,
						.asker.payer = i < 6 ? 3 : 4, .size = i + 1 });
	}
	await_jobs(jobs);
	assert_string_equal(buf_text(&turns), "34343333");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_worker_serves_one_owner_only),
		cmocka_unit_test(a_worker_can_open_nothing),
		cmocka_unit_test(a_crash_costs_one_order),
		cmocka_unit_test(a_worker_that_hangs_is_passed_over_and_then_killed),
		cmocka_unit_test(users_take_turns_whatever_the_sizes_of_their_jobs),
		cmocka_unit_test(one_users_stalled_jobs_leave_threads_for_others),
	};
	struct error err;
	int failures;

	if (workers_new(&workers, &err) < 0)
		return EXIT_FAILURE;
	jobs = shared_jobs();
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	workers_free(workers);
	return failures;
}
