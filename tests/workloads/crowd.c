/* crowd THREADS PERIOD: threads that each wake every PERIOD seconds, or never if it is 0, each
 * under a stack of its own. Prints "ready" when all have started. The end of its input ends it. */
#include <pthread.h>
#include <unistd.h>

#include "self_timing.h"

#define DEPTH 16

static int64_t period;
static pthread_barrier_t all_started; /* so that they do not starve the thread that starts them */

static FRAME void doze(void)
{
	pthread_barrier_wait(&all_started);
	for (;;)
		sleep_for(period ?: 3600 * SECOND);
}

#define LEAF() doze()
#include "branches.h"

static void *member(void *path)
{
	descend((uintptr_t)path, DEPTH);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_attr_t attributes;
	pthread_t thread;
	long count;

	CHECK(argc == 3);
	count = strtol(argv[1], NULL, 10);
	period = seconds_from(argv[2]);
	pthread_barrier_init(&all_started, NULL, count + 1);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 32768);
	pthread_attr_setguardsize(&attributes, 0);
	for (long i = 0; i < count; i++)
		CHECK(!pthread_create(&thread, &attributes, member, (char *)NULL + i));
	pthread_barrier_wait(&all_started);
	setlinebuf(stdout);
	puts("ready");
	while (getchar() != EOF)
		;
	_exit(0);
}
