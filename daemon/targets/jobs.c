#include "targets/jobs.h"

#include "base/log.h"
#include "targets/deadlines.h"
#include "targets/procfs.h"

#define MAX_THREADS	 384
#define MAX_IDLE_THREADS 3
#define MAX_USER_STALLS	 96
#define MAX_ON_ONE_MOUNT 4 /* of one user's jobs in one lane */
#define WATCH_INTERVAL	 (STALL_AFTER / 4)

/* A job has its lane to itself for a turn. After that, others may start beside it, up to the most
 * that one user may have running there and not stalled. All users together may have twice that. */
static const struct {
	int64_t turn;
	size_t most;
} lanes[LANE_COUNT] = {
	[LANE_OPEN] = { 2 * MILLISECOND, 32 },
	[LANE_PROCESS] = { 2 * MILLISECOND, 16 },
	[LANE_TABLES] = { 200 * MILLISECOND, 2 },
	[LANE_NAMES] = { 200 * MILLISECOND, 2 },
	[LANE_SOURCE] = { 200 * MILLISECOND, 2 },
	[LANE_TASKS] = { 20 * MILLISECOND, 4 },
	[LANE_DWARF] = { MINUTE, 1 },
	[LANE_DOWNLOAD] = { MINUTE, 1 },
	[LANE_CHORES] = { SECOND, 2 },
	[LANE_SWEEP] = { 0, 2 },
};

typedef VEC(struct job *) job_vec;

struct lane_queue {
	job_vec jobs;
	struct shares waiting;
	uint64_t turns, served[PAYER_COUNT]; /* each payer's last turn */
};

struct job_pool {
	struct monitor monitor;	 /* its condition wakes an idle thread */
	pthread_cond_t watching; /* wakes the thread that looks for stalls */
	job_vec running;
	size_t jobs, idle;
	uint64_t added;
	bool has_watcher, watcher_sleeps;
	struct lane_queue queues[LANE_COUNT];
};

static __thread struct job *current;
static __thread bool is_unlocked;

struct job_pool *jobs_new(void)
{
	struct job_pool *pool = xcalloc(1, sizeof(*pool));

	pool->monitor = (struct monitor)MONITOR_INIT;
	pthread_cond_init(&pool->watching, NULL);
	return pool;
}

struct monitor *jobs_lock(struct job_pool *pool)
{
	return &pool->monitor;
}

enum job_outlook { JOB_MAY_START, JOB_MUST_WAIT, JOB_IS_STUCK };

static enum job_outlook outlook_of(const struct job_pool *pool, const struct job *job)
{
	size_t active = 0, own_active = 0, stalled = 0, own_stalled = 0;
	size_t on_mount = 0, stalled_on_mount = 0;

	vec_for_each(slot, &pool->running) {
		const struct job *other = *slot;
		bool own = other->asker.payer == job->asker.payer, stalls = other->stalled_since;
		bool in_lane = other->lane == job->lane;
		bool shares_mount = own && in_lane && job->mount && other->mount == job->mount;

		stalled += stalls;
		own_stalled += own && stalls;
		active += in_lane && !stalls;
		own_active += own && in_lane && !stalls;
		on_mount += shares_mount;
		stalled_on_mount += shares_mount && stalls;
	}
	if (stalled >= MAX_THREADS || own_stalled >= MAX_USER_STALLS ||
	    stalled_on_mount >= MAX_ON_ONE_MOUNT)
		return JOB_IS_STUCK;
	if (active >= 2 * lanes[job->lane].most || own_active >= lanes[job->lane].most ||
	    on_mount >= MAX_ON_ONE_MOUNT)
		return JOB_MUST_WAIT;
	return JOB_MAY_START;
}

static int64_t end_of_turn(const struct job_pool *pool, enum job_lane lane)
{
	int64_t end = 0;

	vec_for_each(job, &pool->running) {
		if ((*job)->lane == lane && !(*job)->stalled_since)
			end = MAX(end, (*job)->started + lanes[lane].turn);
	}
	return end;
}

static bool goes_before(const struct lane_queue *queue, const struct job *a, const struct job *b)
{
	return (COMPARE(queue->served[a->asker.payer], queue->served[b->asker.payer]) ?:
			COMPARE(a->size, b->size)) < 0;
}

/* The smallest job of the user who has waited longest for a turn. */
static struct job *take_next(const struct job_pool *pool, struct lane_queue *queue)
{
	struct job **best = NULL, *job;

	vec_for_each(slot, &queue->jobs) {
		if ((!best || goes_before(queue, *slot, *best)) &&
		    outlook_of(pool, *slot) == JOB_MAY_START)
			best = slot;
		if (best && !(*best)->size &&
		    queue->waiting.held[(*best)->asker.payer] == queue->waiting.total)
			break;
	}
	if (!best)
		return NULL;
	job = *best;
	vec_remove(&queue->jobs, best - queue->jobs.items);
	shares_charge(&queue->waiting, job->asker.payer, -1);
	queue->served[job->asker.payer] = ++queue->turns;
	return job;
}

/* If no job may start, brings `*retry` forward to the end of the first turn that holds one up. */
static struct job *take_job(struct job_pool *pool, int64_t *retry)
{
	int64_t now = clock_monotonic();

	for (enum job_lane lane = 0; lane < LANE_COUNT; lane++) {
		int64_t end = pool->queues[lane].jobs.count ? end_of_turn(pool, lane) : INT64_MAX;
		struct job *job = end <= now ? take_next(pool, &pool->queues[lane]) : NULL;

		if (job)
			return job;
		if (end > now)
			*retry = MIN(*retry, end);
	}
	return NULL;
}

static void *serve(void *context);

static bool start_thread(struct job_pool *pool, void *(*run)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, pool) != 0)
		return false;
	pthread_detach(thread);
	return true;
}

/* Has some thread look at the queues. If none can be started, the watcher tries again. */
static void summon(struct job_pool *pool)
{
	if (pool->jobs == pool->running.count)
		return;
	if (pool->idle)
		pthread_cond_signal(&pool->monitor.changed);
	else if (pool->running.count < MAX_THREADS && start_thread(pool, serve))
		pool->idle++;
}

static void end_stall(struct job *job)
{
	job->stalled_since = 0;
	free(MOVE(job->mount_name));
}

static void run_job(struct job_pool *pool, struct job *job, pid_t thread)
{
	size_t index = 0;

	end_stall(job);
	job->thread = thread;
	job->started = clock_monotonic();
	vec_push(&pool->running, job);
	pool->idle--;
	summon(pool);
	current = job;
	job->run(job);
	current = NULL;
	while (pool->running.items[index] != job)
		index++;
	vec_remove(&pool->running, index);
	pool->idle++;
	pool->jobs--;
	end_stall(job);
	free(job);
}

static void *serve(void *context)
{
	struct job_pool *pool = context;
	pid_t thread = gettid();

	pthread_setname_np(pthread_self(), "job");
	HOLD(&pool->monitor);
	for (;;) {
		int64_t retry = INT64_MAX;
		struct job *job = take_job(pool, &retry);

		if (job)
			run_job(pool, job, thread);
		else if (pool->idle > MAX_IDLE_THREADS && retry == INT64_MAX)
			break;
		else
			monitor_wait(&pool->monitor, retry);
	}
	pool->idle--;
	return NULL;
}

/* The job that is running in a thread, provided that it is still in the same wait. */
static struct job *find_waiting(const struct job_pool *pool, pid_t thread, int64_t since)
{
	vec_for_each(job, &pool->running) {
		if ((*job)->thread == thread && (*job)->waiting_since == since)
			return *job;
	}
	return NULL;
}

static void begin_stall(struct job *job, int64_t since)
{
	job->stalled_since = since;
	if (job->on_stall)
		job->on_stall(job);
}

static bool is_known_to_stall(const struct job_pool *pool, dev_t mount)
{
	vec_for_each(job, &pool->running) {
		if ((*job)->mount_name && (*job)->mount == mount)
			return true;
	}
	return false;
}

/* A thread that only lacks a CPU is not stalled. This lets go of the lock to find out. */
static void check_overdue(struct job_pool *pool, struct job *job, int64_t since)
{
	pid_t thread = job->thread, asker = job->asker.pid;
	dev_t mount = job->mount;
	AUTO_FREE char *name = NULL;
	bool is_news = !is_known_to_stall(pool, mount), runnable;

	monitor_leave(&pool->monitor);
	runnable = proc_own_thread_state(thread) == 'R';
	if (mount && !runnable)
		name = proc_mount_name(asker, mount);
	if (name && is_news)
		log_warning(NULL, "the mount %s does not answer; the names in its files will wait",
			    name);
	monitor_enter(&pool->monitor);
	job = runnable ? NULL : find_waiting(pool, thread, since);
	if (job) {
		job->mount_name = MOVE(name);
		begin_stall(job, since);
	}
}

static void find_stalls(struct job_pool *pool)
{
	int64_t now = clock_monotonic();

	for (size_t i = 0; i < pool->running.count; i++) {
		struct job *job = pool->running.items[i];
		int64_t since = job->waiting_since;

		/* It may have gone on to its next call without taking the lock. */
		if (job->stalled_since && job->stalled_since != since)
			end_stall(job);
		if (since && !job->stalled_since && now - since >= STALL_AFTER)
			check_overdue(pool, job, since);
	}
	for (enum job_lane lane = 0; lane < LANE_COUNT; lane++) {
		for (size_t i = 0; i < pool->queues[lane].jobs.count; i++) {
			struct job *job = pool->queues[lane].jobs.items[i];

			if (!job->stalled_since && outlook_of(pool, job) == JOB_IS_STUCK)
				begin_stall(job, now);
		}
	}
	summon(pool);
}

static void *watch(void *context)
{
	struct job_pool *pool = context;
	uint64_t seen = 0;

	pthread_setname_np(pthread_self(), "job-watcher");
	HOLD(&pool->monitor);
	for (;;) {
		struct timespec until;

		pool->watcher_sleeps = !pool->jobs && seen == pool->added;
		seen = pool->added;
		until = to_timespec(pool->watcher_sleeps ? INT64_MAX :
							   clock_monotonic() + WATCH_INTERVAL);
		pthread_cond_clockwait(&pool->watching, &pool->monitor.lock, CLOCK_MONOTONIC,
				       &until);
		pool->watcher_sleeps = false;
		find_stalls(pool);
	}
	return NULL;
}

struct job *jobs_add(struct job_pool *pool, const struct job *job)
{
	struct job *copy = memcpy(xmalloc(sizeof(*copy)), job, sizeof(*copy));

	copy->pool = pool;
	copy->cause = job->cause ?: current ? current->cause : clock_monotonic();
	vec_push(&pool->queues[job->lane].jobs, copy);
	shares_charge(&pool->queues[job->lane].waiting, job->asker.payer, 1);
	pool->jobs++;
	pool->added++;
	if (!pool->has_watcher)
		pool->has_watcher = start_thread(pool, watch);
	else if (pool->watcher_sleeps)
		pthread_cond_signal(&pool->watching);
	summon(pool);
	return copy;
}

static void close_file(struct job *job)
{
	job_close(&job->fd);
}

void jobs_close(struct job_pool *pool, int fd, struct process_ids asker)
{
	if (fd >= 0)
		jobs_add(pool, &(struct job){ close_file, .fd = fd, .lane = LANE_CHORES,
					      .asker = asker });
}

size_t jobs_queued(const struct job_pool *pool, enum job_lane lane)
{
	return pool->queues[lane].jobs.count;
}

bool jobs_have_room(const struct job_pool *pool, enum job_lane lane, uint32_t payer, size_t limit)
{
	return shares_room(&pool->queues[lane].waiting, payer, limit) > 0;
}

static bool has_pending(const job_vec *jobs, int64_t time)
{
	vec_for_each(job, jobs) {
		if ((*job)->lane < LANE_FIRST_BACKGROUND && (*job)->cause <= time &&
		    !(*job)->stalled_since)
			return true;
	}
	return false;
}

bool jobs_are_pending(const struct job_pool *pool, int64_t time)
{
	for (enum job_lane lane = 0; lane < LANE_FIRST_BACKGROUND; lane++) {
		if (has_pending(&pool->queues[lane].jobs, time))
			return true;
	}
	return has_pending(&pool->running, time);
}

static void add_stall(stall_vec *out, struct stall stall)
{
	vec_for_each(known, out) {
		if (known->mount == stall.mount && known->process == stall.process) {
			known->since = MIN(known->since, stall.since);
			return;
		}
	}
	vec_push(out, stall);
}

void jobs_list_stalls(const struct job_pool *pool, stall_vec *out)
{
	vec_for_each(slot, &pool->running) {
		const struct job *job = *slot;
		struct stall stall = { job->mount, job->mount_name, job->process,
				       job->stalled_since };

		if (stall.since && stall.since == job->waiting_since &&
		    (stall.mount_name || stall.process))
			add_stall(out, stall);
	}
}

struct job *job_current(void)
{
	return current;
}

uint32_t job_payer(void)
{
	return current ? current->asker.payer : PAYER_ROOT;
}

bool job_unlock(void)
{
	if (!current || is_unlocked)
		return false;
	current->waiting_since = clock_monotonic();
	is_unlocked = true;
	monitor_leave(&current->pool->monitor);
	return true;
}

void job_relock_auto(const bool *unlocked)
{
	int reason = errno;

	if (!*unlocked)
		return;
	current->waiting_since = 0;
	monitor_enter(&current->pool->monitor);
	is_unlocked = false;
	end_stall(current);
	errno = reason;
}

static void await(dev_t mount, pid_t pid)
{
	if (!current)
		return;
	if (is_unlocked)
		current->waiting_since = clock_monotonic();
	current->mount = mount;
	current->process = pid;
}

void job_await_mount(dev_t mount)
{
	await(mount, 0);
}

void job_await_process(pid_t pid)
{
	await(0, pid);
}

size_t job_stalls_on(dev_t mount)
{
	size_t count = 0;

	if (!current)
		return 0;
	if (is_unlocked) {
		current->waiting_since = 0;
		monitor_enter(&current->pool->monitor);
	}
	vec_for_each(job, &current->pool->running)
		count += *job != current && (*job)->stalled_since && (*job)->mount == mount &&
			 (*job)->asker.payer == current->asker.payer;
	if (is_unlocked) {
		monitor_leave(&current->pool->monitor);
		current->waiting_since = clock_monotonic();
	}
	return count;
}

void job_close(int *fd)
{
	if (*fd >= 0) {
		int closing = MOVE_FD(*fd);
		UNLOCKED;

		job_await_mount(file_mount(closing));
		close(closing);
	}
}
