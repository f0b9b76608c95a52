/* Spins at a few addresses, under one name after another. A thread's name is a part of its samples'
 * key, and takes no room in the ring unless it is the main thread's. */
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <time.h>

static void *spin(void *result)
{
	char name[16];

	for (int i = 0; clock() < 12 * CLOCKS_PER_SEC; i++) {
		snprintf(name, sizeof(name), "t%d", i);
		prctl(PR_SET_NAME, name);
		for (volatile int turn = 0; turn < 200000; turn++)
			;
	}
	return result;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, spin, NULL);
	return pthread_join(thread, NULL);
}
