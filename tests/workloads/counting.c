/* Spends a fifth of a second of CPU time in one function, for other profilers to record. */
#include <time.h>

static volatile unsigned long counter;

__attribute__((noinline)) static void count_up(void)
{
	for (int i = 0; i < 100000; i++)
		counter++;
}

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 5)
		count_up();
	return 0;
}
