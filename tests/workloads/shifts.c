/* For the browser tests: a worker that computes and sleeps by turns, beside threads that only wait.
 * It ends by itself, in case its test is killed. */
#include <pthread.h>
#include <unistd.h>

#define LIFETIME_SECONDS 600

static volatile unsigned long sink;

__attribute__((noinline)) static void grind(void)
{
	for (unsigned long i = 0; i < 5000000; i++)
		sink += i;
}

__attribute__((noinline)) static void rest(void)
{
	usleep(30000);
	sink++; /* so that the sleep is no tail call */
}

static void *work(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	for (;;) {
		grind();
		rest();
	}
	return unused;
}

static void *stand_by(void *unused)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t job_ready = PTHREAD_COND_INITIALIZER;

	pthread_setname_np(pthread_self(), "standby");
	pthread_mutex_lock(&mutex);
	for (;;)
		pthread_cond_wait(&job_ready, &mutex);
	return unused;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, work, NULL);
	pthread_create(&thread, NULL, stand_by, NULL);
	sleep(LIFETIME_SECONDS);
	return 0;
}
