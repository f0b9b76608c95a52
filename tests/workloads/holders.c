/* holders SECONDS FILE NAME...: for each NAME, threads of that name contend for one lock.
 *
 * In each round hold_NAME takes the lock and keeps it for a long time, while a convoy of wait_NAME
 * queues up, each of which needs it for an instant. `busy` has no rounds: all of its threads take
 * turns as fast as they can, in hold_busy for 2 ms and in wait_busy for an instant.
 *
 * For each NAME it prints that, and the nanoseconds for which its threads were blocked on the lock.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "self_timing.h"

#define THREADS 6
#define HOLD	(400 * MILLISECOND)

#define INLINE static inline __attribute__((always_inline))

struct way {
	const char *name;
	void (*hold)(struct way *way, int fd), (*wait)(struct way *way, int fd);
	pthread_mutex_t mutex;
	pthread_rwlock_t rwlock;
	pthread_barrier_t round;
	atomic_long blocked, started;
};

static int64_t length;
static const char *file;

/* The time that this thread has spent running, or ready to. */
static int64_t runnable_time(void)
{
	static _Thread_local int fd;
	char text[128] = "", *rest;
	int64_t cpu = cpu_time();

	fd = fd ?: open("/proc/thread-self/schedstat", O_RDONLY);
	CHECK(pread(fd, text, sizeof(text) - 1, 0) > 0);
	rest = strchr(text, ' ');
	return cpu + strtol(rest, NULL, 10);
}

#define TIMED(way, lock)                                                    \
	do {                                                                \
		int64_t runnable = runnable_time(), began = elapsed_time(); \
		CHECK(!(lock));                                             \
		began = elapsed_time() - began;                             \
		(way)->blocked += began - (runnable_time() - runnable);     \
	} while (0)

#define WAY(name, lock_alone, lock_too, unlock)                \
	static FRAME void hold_##name(struct way *way, int fd) \
	{                                                      \
		CHECK(!(lock_alone));                          \
		pthread_barrier_wait(&way->round);             \
		sleep_for(HOLD);                               \
		CHECK(!(unlock));                              \
	}                                                      \
	static FRAME void wait_##name(struct way *way, int fd) \
	{                                                      \
		pthread_barrier_wait(&way->round);             \
		TIMED(way, lock_too);                          \
		CHECK(!(unlock));                              \
	}

/* It gives up every few ms and tries again, as a thread that waits for Python's GIL does. */
INLINE int lock_impatiently(pthread_mutex_t *mutex)
{
	struct timespec until;

	do {
		int64_t then = elapsed_time() + 3 * MILLISECOND + random() % (4 * MILLISECOND);

		until = (struct timespec){ then / SECOND, then % SECOND };
	} while (pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &until));
	return 0;
}

INLINE int lock_range(int fd, short type)
{
	return fcntl(fd, F_OFD_SETLKW, &(struct flock){ .l_type = type });
}

#define LOCK   pthread_mutex_lock(&way->mutex)
#define UNLOCK pthread_mutex_unlock(&way->mutex)

/* NOLINTBEGIN(misc-unused-parameters) */
WAY(mutex, LOCK, LOCK, UNLOCK)
WAY(timed, LOCK, lock_impatiently(&way->mutex), UNLOCK)
WAY(readers, pthread_rwlock_wrlock(&way->rwlock), pthread_rwlock_rdlock(&way->rwlock),
    pthread_rwlock_unlock(&way->rwlock))
WAY(writers, pthread_rwlock_rdlock(&way->rwlock), pthread_rwlock_wrlock(&way->rwlock),
    pthread_rwlock_unlock(&way->rwlock))
WAY(flock, flock(fd, LOCK_EX), flock(fd, LOCK_EX), flock(fd, LOCK_UN))
WAY(fcntl, lock_range(fd, F_WRLCK), lock_range(fd, F_WRLCK), lock_range(fd, F_UNLCK))

static FRAME void hold_busy(struct way *way, int fd)
{
	TIMED(way, LOCK);
	sleep_for(2 * MILLISECOND);
	UNLOCK;
}

static FRAME void wait_busy(struct way *way, int fd)
{
	TIMED(way, LOCK);
	UNLOCK;
}
/* NOLINTEND(misc-unused-parameters) */

#define ROW(name)                               \
	{                                       \
#name, hold_##name, wait_##name \
	}

static struct way ways[] = { ROW(mutex), ROW(timed), ROW(readers), ROW(writers),
			     ROW(flock), ROW(fcntl), ROW(busy),	   {} };

static void *contend(void *argument)
{
	struct way *way = argument;
	int is_first = !way->started++;
	char path[256];
	int fd;

	snprintf(path, sizeof(path), "%s.%s", file, way->name);
	fd = open(path, O_RDWR | O_CREAT, 0600);
	CHECK(fd >= 0);
	pthread_setname_np(pthread_self(), way->name);
	if (way->hold == hold_busy) {
		for (int64_t end = elapsed_time() + length; elapsed_time() < end;) {
			(is_first ? hold_busy : wait_busy)(way, fd);
			sleep_for(MILLISECOND);
		}
		return NULL;
	}
	for (int64_t round = 0; round < length / HOLD; round++) {
		(is_first ? way->hold : way->wait)(way, fd);
		pthread_barrier_wait(&way->round);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[sizeof(ways) / sizeof(*ways) * THREADS];
	size_t count = 0;

	CHECK(argc > 3);
	length = seconds_from(argv[1]);
	file = argv[2];
	for (struct way *way = ways; way->name; way++) {
		CHECK(!pthread_barrier_init(&way->round, NULL, THREADS));
		for (int i = 3; i < argc; i++)
			for (int j = 0; j < THREADS && !strcmp(argv[i], way->name); j++)
				CHECK(!pthread_create(&threads[count++], NULL, contend, way));
	}
	while (count)
		pthread_join(threads[--count], NULL);
	for (struct way *way = ways; way->name; way++)
		if (way->started)
			printf("%s %ld\n", way->name, (long)way->blocked);
}
