/* Works in HOT for a moment, sleeps, and so on for ever: a service that leaves an emulated guest
 * time for other things. Built with ONLY_SLEEP it only sleeps, as a pod's sandbox does. */
#include <signal.h>
#include <time.h>
#include <unistd.h>

#ifndef HOT
#define HOT hot_function
#endif

static volatile unsigned long sink;

static __attribute__((noinline)) void HOT(void)
{
	clock_t until = clock() + CLOCKS_PER_SEC / 25;

	while (clock() < until)
		for (int i = 0; i < 100000; i++)
			sink += i;
}

int main(void)
{
	/* A container's first process has no default action for it. */
	signal(SIGTERM, _exit);
#ifdef ONLY_SLEEP
	pause();
#endif
	for (;;) {
		HOT();
		sleep(1);
	}
}
