/* Puts a sleeping thread's stack in the file argv[1], whose pages nothing has read, so that whoever
 * reads that stack waits for the file's mount. It says "ready", and waits. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../arch/test_code.h"

#define SIZE 65536

static void *sleep_on(void *stack)
{
	__asm__ volatile(SLEEP_ON_STACK : : "r"(stack), "i"(SYS_ppoll));
	return NULL;
}

int main(int argc, char **argv)
{
	char *pages = mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE, open(argv[argc - 1], O_RDONLY), 0);
	pthread_t thread;

	if (pages == MAP_FAILED || pthread_create(&thread, NULL, sleep_on, pages + SIZE / 2))
		return 1;
	puts("ready");
	fflush(stdout);
	return pause();
}
