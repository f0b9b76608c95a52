/* many_stacks COUNT DEPTH SECONDS: computes for just over two milliseconds under each of COUNT
 * distinct stacks, DEPTH deep. Then computes for SECONDS under one, and prints the CPU time of
 * that. */
#include "self_timing.h"

#define LEAF() compute_for(2100 * MICROSECOND)
#include "branches.h"

static FRAME int64_t hot(int64_t duration)
{
	return compute_for(duration);
}

int main(int argc, char **argv)
{
	CHECK(argc == 4);
	for (long path = 0; path < strtol(argv[1], NULL, 10); path++)
		descend(path, (int)strtol(argv[2], NULL, 10));
	printf("%ld\n", hot(seconds_from(argv[3])));
}
