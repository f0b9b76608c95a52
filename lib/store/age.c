#include "store/age.h"

#include <pthread.h>

/* Less than this is drift, or a correction of it. */
#define TOLERANCE MINUTE

static uint64_t boot;

static void read_boot(void)
{
	AUTO(buf) struct buf id = {};
	struct error ignored;

	if (buf_read_file(&id, "/proc/sys/kernel/random/boot_id", 64, &ignored) == 0)
		boot = hash_bytes(id.data, id.size, 0);
}

struct store_time age_system_time(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_boot);
	return (struct store_time){ clock_wall(), clock_read(CLOCK_BOOTTIME), boot };
}

void age_resume(struct age *age, struct store_time time)
{
	if (!time.boot || time.boot != age->boot)
		age->uptime = time.uptime;
	age->boot = time.boot;
}

int64_t age_tick(struct age *age, struct store_time time)
{
	int64_t passed = MAX(time.uptime - age->uptime, 0);

	age->uptime = time.uptime;
	age->clock = age->clock ? age->clock + passed : time.wall;
	/* After a long pause, the jump may have come at its very end. */
	age->doubted += MIN(passed, HOUR);
	if (llabs(time.wall - age->clock) <= TOLERANCE || age->doubted >= AGE_PATIENCE) {
		age->clock = time.wall;
		age->doubted = 0;
	}
	return MIN(age->clock, time.wall);
}
