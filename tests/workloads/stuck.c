/* Two threads that deadlock, and a main thread that waits for them. Prints "ready" as it begins to.
 */
#include <pthread.h>

#include "self_timing.h"

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, audit = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_hold_one;

static FRAME void *transfer(void *unused)
{
	pthread_setname_np(pthread_self(), "transfer");
	pthread_mutex_lock(&accounts);
	pthread_barrier_wait(&all_hold_one);
	pthread_mutex_lock(&audit);
	return unused;
}

static FRAME void *reconcile(void *unused)
{
	pthread_setname_np(pthread_self(), "reconcile");
	pthread_mutex_lock(&audit);
	pthread_barrier_wait(&all_hold_one);
	pthread_mutex_lock(&accounts);
	return unused;
}

int main(void)
{
	pthread_t first, second;

	pthread_barrier_init(&all_hold_one, NULL, 3);
	CHECK(!pthread_create(&first, NULL, transfer, NULL));
	CHECK(!pthread_create(&second, NULL, reconcile, NULL));
	pthread_barrier_wait(&all_hold_one);
	puts("ready");
	fflush(stdout);
	return pthread_join(first, NULL);
}
