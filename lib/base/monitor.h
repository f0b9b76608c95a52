/* Threads, and a lock with a condition for the state that they share. */
#pragma once

#include <pthread.h>

#include "base/clock.h"
#include "base/macros.h"

struct monitor {
	pthread_mutex_t lock;
	pthread_cond_t changed;
};

/* clang-format off */
#define MONITOR_INIT { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER }
/* clang-format on */

static inline struct monitor *monitor_enter(struct monitor *monitor)
{
	pthread_mutex_lock(&monitor->lock);
	return monitor;
}

static inline void monitor_leave(struct monitor *monitor)
{
	pthread_mutex_unlock(&monitor->lock);
}
DEFINE_AUTO(monitor, monitor_leave);

/* Holds the lock until the end of the scope. */
#define HOLD(pointer) AUTO(monitor) UNUSED struct monitor *held_ = monitor_enter(pointer)

/* Lets go of the lock until woken. False once `deadline`, on the monotonic clock, has passed. */
static inline bool monitor_wait(struct monitor *monitor, int64_t deadline)
{
	struct timespec until = to_timespec(deadline);

	return pthread_cond_clockwait(&monitor->changed, &monitor->lock, CLOCK_MONOTONIC, &until) ==
	       0;
}

static inline void monitor_wake(struct monitor *monitor)
{
	pthread_cond_broadcast(&monitor->changed);
}

/* Aborts on failure, as a small allocation does. */
static inline pthread_t thread_start(const char *name, void *(*run)(void *), void *context)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, context) != 0)
		abort();
	pthread_setname_np(thread, name);
	return thread;
}
