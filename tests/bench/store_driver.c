#include "tests/bench/store_driver.h"

#include <malloc.h>
#include <stdio.h>

int64_t driver_now;
struct error driver_error;

struct store_time read_clock(void)
{
	return (struct store_time){ driver_now, driver_now, 1 };
}

int64_t cpu_time(void)
{
	return clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

int must(int result)
{
	if (result < 0) {
		fprintf(stderr, "%s\n", driver_error.message);
		exit(1);
	}
	return result;
}

double memory(const char *field)
{
	AUTO(buf) struct buf status = {};

	must(buf_read_file(&status, "/proc/self/status", MIB(1), &driver_error));
	return 1024 * strtod((strstr(buf_text(&status), field) ?: field) + strlen(field), NULL);
}

void forget_peak_memory(void)
{
	FILE *file = fopen("/proc/self/clear_refs", "we");

	malloc_trim(0);
	if (!file || fputs("5", file) < 0 || fclose(file) != 0)
		must(error_errno(&driver_error, "cannot reset the peak memory"));
}
