/* A service that serves requests for the given CPU seconds, each the same fixed work in five
 * functions. Built with -DSLOWDOWN=30, `encode` does 30% more. Prints the number of requests. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifndef SLOWDOWN
#define SLOWDOWN 0
#endif

static volatile unsigned long state = 1;

/* A chain of multiplications, whose speed does not depend on where the linker puts it. */
#define STAGE(name, turns)                                \
	__attribute__((noinline)) static void name(void)  \
	{                                                 \
		unsigned long value = state;              \
                                                          \
		for (int i = 0; i < (turns); i++)         \
			value = value * value + __LINE__; \
		state = value;                            \
	}
STAGE(parse, 30000)
STAGE(look_up, 25000)
STAGE(render, 20000)
STAGE(encode, 150 * (100 + SLOWDOWN))
STAGE(reply, 10000)

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	long requests = 0;

	if (argc != 2)
		return 2;
	for (double end = strtod(argv[1], NULL); requests % 64 || seconds() < end; requests++) {
		parse();
		look_up();
		render();
		encode();
		reply();
	}
	printf("%ld\n", requests);
	return 0;
}
