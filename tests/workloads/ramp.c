/* ramp SECONDS: a service that starts ever more threads, each of which naps in one of 64 functions
 * after another, at random. Prints each function's name and the nanoseconds that it napped for. */
#include <pthread.h>

#include "self_timing.h"

#define THREADS 500
#define NAP	(50 * MILLISECOND)

/* clang-format off */
#define EIGHT(do, n) do(n##0) do(n##1) do(n##2) do(n##3) do(n##4) do(n##5) do(n##6) do(n##7)
#define EACH(do) EIGHT(do, 0) EIGHT(do, 1) EIGHT(do, 2) EIGHT(do, 3) \
		 EIGHT(do, 4) EIGHT(do, 5) EIGHT(do, 6) EIGHT(do, 7)
#define DEFINE(n) static FRAME void nap_##n(void) { sleep_for(NAP); }
#define LIST(n) nap_##n,
EACH(DEFINE)
static void (*const naps[64])(void) = { EACH(LIST) };
/* clang-format on */

static _Atomic int64_t napped[64];
static int64_t deadline;

static void *work(void *number)
{
	unsigned int seed = (uintptr_t)number;

	for (int64_t began; (began = elapsed_time()) < deadline;) {
		int which = rand_r(&seed) % 64;

		naps[which]();
		napped[which] += elapsed_time() - began;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	CHECK(argc == 2);
	deadline = elapsed_time() + seconds_from(argv[1]);
	for (uintptr_t i = 0; i < THREADS; i++) {
		CHECK(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
		sleep_for(i < 10 ? seconds_from(argv[1]) / 20 : 0);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < 64; i++)
		printf("nap_%02o %ld\n", i, (long)napped[i]);
	return 0;
}
