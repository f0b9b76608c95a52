/* Spends the given milliseconds of CPU time in `first`, `second` and `third`, turn by turn, then
 * sleeps for a fourth number of them. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define TURNS 10

static double cpu_milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

#define STEP(name)                                                                        \
	__attribute__((noinline)) static void name(double length)                         \
	{                                                                                 \
		for (double end = cpu_milliseconds() + length; cpu_milliseconds() < end;) \
			for (volatile int i = 0; i < 20000; i++)                          \
				continue;                                                 \
	}
STEP(first)
STEP(second)
STEP(third)

int main(int argc, char **argv)
{
	if (argc != 5)
		return 2;
	for (int turn = 0; turn < TURNS; turn++) {
		first(atof(argv[1]) / TURNS);
		second(atof(argv[2]) / TURNS);
		third(atof(argv[3]) / TURNS);
	}
	return usleep(atoi(argv[4]) * 1000);
}
