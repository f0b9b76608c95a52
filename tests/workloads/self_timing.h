/* What workloads that time themselves share. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Keeps a frame of its own, under its own name. */
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND	    (1000 * MILLISECOND)

#define CHECK(condition)                    \
	do {                                \
		if (!(condition)) {         \
			perror(#condition); \
			exit(1);            \
		}                           \
	} while (0)

static inline int64_t read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

static inline int64_t elapsed_time(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

static inline int64_t cpu_time(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

static inline __attribute__((always_inline)) void sleep_for(int64_t duration)
{
	nanosleep(&(struct timespec){ duration / SECOND, duration % SECOND }, NULL);
}

/* Returns the CPU time that it really took. */
static inline __attribute__((always_inline)) int64_t compute_for(int64_t duration)
{
	int64_t start = cpu_time();
	int64_t spent;

	while ((spent = cpu_time() - start) < duration)
		for (volatile int i = 0; i < 20000; i++)
			;
	return spent;
}

static inline int64_t seconds_from(const char *text)
{
	return (int64_t)(strtod(text, NULL) * SECOND);
}
