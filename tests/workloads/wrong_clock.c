/* A library to preload. It adds $CLOCK_AHEAD seconds to the wall clock of that process alone. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	long result = syscall(SYS_clock_gettime, clock_id, tp);

	if (clock_id == CLOCK_REALTIME)
		tp->tv_sec += strtol(getenv("CLOCK_AHEAD") ?: "0", NULL, 10);
	return (int)result;
}
