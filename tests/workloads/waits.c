/* waits SECONDS TINY FILE NAME...: for each NAME, a thread of that name waits in one way for
 * SECONDS, in the function wait_NAME. TINY is the length of a tiny sleep, and FILE is on a disk.
 * Each thread prints its name, elapsed time, CPU time, and the sleep that it asked for, in
 * nanoseconds. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "self_timing.h"

static int64_t length, tiny, deadline;
static const char *disk_file;
static pthread_barrier_t all_started;
static _Thread_local int64_t slept;

static int running(void)
{
	return elapsed_time() < deadline;
}

static inline __attribute__((always_inline)) void nap(int64_t duration)
{
	slept += duration;
	sleep_for(duration);
}

static void start_helper(void *(*run)(void *), void *argument)
{
	pthread_t helper;

	CHECK(!pthread_create(&helper, NULL, run, argument));
	pthread_setname_np(helper, "helper");
	pthread_detach(helper);
}

static FRAME void wait_long_sleep(void)
{
	nap(length / 3);
	nap(length - length / 3);
}

static FRAME void wait_tiny_sleep(void)
{
	while (running())
		nap(tiny);
}

static void *trickle(void *descriptor)
{
	int fd = (int)(intptr_t)descriptor;

	while (running()) {
		sleep_for(7 * MILLISECOND);
		CHECK(write(fd, "", 1) == 1);
	}
	close(fd);
	return NULL;
}

static FRAME void wait_pipe(void)
{
	int ends[2];
	char byte;

	CHECK(!pipe(ends));
	start_helper(trickle, (char *)NULL + ends[1]);
	while (read(ends[0], &byte, 1) > 0 && running())
		;
}

static FRAME void wait_network(void)
{
	int ends[2];
	char byte;

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	start_helper(trickle, (char *)NULL + ends[1]);
	do
		poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, -1);
	while (recv(ends[0], &byte, 1, 0) > 0 && running());
}

static pthread_mutex_t contended = PTHREAD_MUTEX_INITIALIZER;

static void *hog_mutex(void *unused)
{
	while (running()) {
		pthread_mutex_lock(&contended);
		sleep_for(30 * MILLISECOND);
		pthread_mutex_unlock(&contended);
	}
	return unused;
}

static FRAME void wait_mutex(void)
{
	start_helper(hog_mutex, NULL);
	sleep_for(MILLISECOND);
	while (running()) {
		pthread_mutex_lock(&contended);
		pthread_mutex_unlock(&contended);
	}
}

static FRAME void wait_condition(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
	struct timespec until = { deadline / SECOND, deadline % SECOND };

	pthread_mutex_lock(&mutex);
	while (running())
		pthread_cond_clockwait(&never, &mutex, CLOCK_MONOTONIC, &until);
}

/* It is forked before the threads start, since a fork stalls their page faults. */
static pid_t child;

static FRAME void wait_child(void)
{
	CHECK(!kill(child, SIGCONT));
	CHECK(waitpid(child, NULL, 0) == child);
}

static void fork_child(void)
{
	child = fork();
	if (!child) {
		pthread_setname_np(pthread_self(), "helper");
		raise(SIGSTOP);
		sleep_for(length);
		_exit(0);
	}
	CHECK(waitpid(child, NULL, WUNTRACED) == child);
}

/* A block device is only read. */
static FRAME void wait_disk(void)
{
	static _Alignas(4096) char block[1 << 16];
	struct stat file;
	int device = !stat(disk_file, &file) && S_ISBLK(file.st_mode);
	int fd = open(disk_file, device ? O_RDONLY | O_DIRECT : O_WRONLY | O_CREAT, 0600);

	CHECK(fd >= 0);
	while (running())
		if (device)
			CHECK(pread(fd, block, sizeof(block), 0) > 0);
		else
			CHECK(pwrite(fd, block, 4096, 0) > 0 && !fsync(fd));
}

static void pin(pthread_t thread, int nth)
{
	cpu_set_t allowed, one;

	CHECK(!sched_getaffinity(getpid(), sizeof(allowed), &allowed));
	nth %= CPU_COUNT(&allowed);
	CPU_ZERO(&one);
	for (int cpu = 0; !CPU_COUNT(&one); cpu++)
		if (CPU_ISSET(cpu, &allowed) && !nth--)
			CPU_SET(cpu, &one);
	pthread_setaffinity_np(thread, sizeof(one), &one);
}

/* Name it several times, for more runnable threads than their one CPU can run. */
static FRAME void wait_runnable(void)
{
	pin(pthread_self(), 0);
	while (running())
		compute_for(MILLISECOND);
}

static int wakeups[2];
static sem_t about_to_sleep;

static void *move_and_wake(void *sleeper)
{
	for (int turn = 0; running(); turn++) {
		sem_wait(&about_to_sleep);
		sleep_for(10 * MILLISECOND);
		pin((pthread_t)sleeper, turn);
		CHECK(write(wakeups[1], "", 1) == 1);
	}
	close(wakeups[1]);
	return NULL;
}

/* It wakes on another CPU than it slept on, each time. */
static FRAME void wait_migrant(void)
{
	char byte;

	CHECK(!pipe(wakeups) && !sem_init(&about_to_sleep, 0, 1));
	start_helper(move_and_wake, (char *)NULL + pthread_self());
	while (read(wakeups[0], &byte, 1) > 0) {
		compute_for(MILLISECOND);
		sem_post(&about_to_sleep);
	}
}

static FRAME void many_short(int count)
{
	while (count--)
		nap(tiny);
}

static FRAME void one_long(void)
{
	nap(length);
}

/* It also prints the line "one_long", for that part alone. */
static FRAME void wait_rare(void)
{
	int64_t start;

	many_short(25000);
	start = elapsed_time();
	one_long();
	printf("one_long %ld 0 %ld\n", elapsed_time() - start, length);
	many_short(25000);
}

static const struct way {
	const char *name;
	void (*wait)(void);
} ways[] = {
	{ "long_sleep", wait_long_sleep },
	{ "tiny_sleep", wait_tiny_sleep },
	{ "pipe", wait_pipe },
	{ "network", wait_network },
	{ "mutex", wait_mutex },
	{ "condition", wait_condition },
	{ "child", wait_child },
	{ "disk", wait_disk },
	{ "runnable", wait_runnable },
	{ "migrant", wait_migrant },
	{ "rare", wait_rare },
	{},
};

static void *run_way(void *name)
{
	const struct way *way = ways;
	int64_t elapsed, cpu;

	while (way->name && strcmp(way->name, name) != 0)
		way++;
	CHECK(way->name);
	pthread_setname_np(pthread_self(), name);
	pthread_barrier_wait(&all_started);
	/* Reading the CPU clock can get a thread preempted, so it is outside the elapsed time. */
	cpu = cpu_time();
	elapsed = elapsed_time();
	way->wait();
	elapsed = elapsed_time() - elapsed;
	cpu = cpu_time() - cpu;
	printf("%s %ld %ld %ld\n", way->name, elapsed, cpu, slept);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[64];

	CHECK(argc > 4 && argc < 64);
	length = seconds_from(argv[1]);
	tiny = seconds_from(argv[2]);
	disk_file = argv[3];
	for (int i = 4; i < argc; i++)
		if (!strcmp(argv[i], "child"))
			fork_child();
	pthread_barrier_init(&all_started, NULL, argc - 3);
	for (int i = 4; i < argc; i++)
		CHECK(!pthread_create(&threads[i], NULL, run_way, argv[i]));
	deadline = elapsed_time() + length;
	pthread_barrier_wait(&all_started);
	for (int i = 4; i < argc; i++)
		pthread_join(threads[i], NULL);
}
