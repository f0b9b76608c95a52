/* Puts a sleeping thread's stack in the file argv[1], whose pages nothing has read, so that whoever
 * reads that stack waits for the file's mount. It says "ready", and waits. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SIZE 65536

static void *sleep_on(void *stack)
{
#ifdef __x86_64__
	__asm__ volatile("mov %0, %%rsp; mov %0, %%rbp; 1: xor %%edi, %%edi; xor %%esi, %%esi;"
			 "xor %%edx, %%edx; xor %%r10d, %%r10d; mov %1, %%eax; syscall; jmp 1b"
			 :
			 : "r"(stack), "i"(SYS_ppoll));
#else
	__asm__ volatile("mov sp, %0; mov x29, %0; 1: mov x0, 0; mov x1, 0; mov x2, 0; mov x3, 0;"
			 "mov x8, %1; svc 0; b 1b"
			 :
			 : "r"(stack), "i"(SYS_ppoll));
#endif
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
