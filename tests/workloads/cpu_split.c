/* cpu_split SECONDS: spends that much CPU time 60/30/10 in three functions, and prints the total in
 * nanoseconds. */
#include "self_timing.h"

static FRAME void sixty(int64_t unit)
{
	compute_for(6 * unit);
}

static FRAME void thirty(int64_t unit)
{
	compute_for(3 * unit);
}

static FRAME void ten(int64_t unit)
{
	compute_for(unit);
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	for (int round = 0; round < 2; round++) {
		int64_t unit = seconds_from(argv[1]) / 20;

		sixty(unit);
		thirty(unit);
		ten(unit);
	}
	printf("%ld\n", read_clock(CLOCK_PROCESS_CPUTIME_ID));
}
