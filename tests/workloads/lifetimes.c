/* Burns CPU in HOT, then does as its first argument says:
 *   exec PROGRAM...  runs the rest            fork      burns again in a child
 *   orphan LIBRARY   ends the main thread; another loads the library, and burns in its copy
 *   reuse FIRST NEXT runs two programs, one after the other, with the same pid */
#include <dlfcn.h>
#include <linux/sched.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef HOT
#define HOT hot_function
#endif

static volatile unsigned long sink;
static pthread_t first_thread;

static __attribute__((noinline)) void HOT(void)
{
	for (clock_t until = clock() + CLOCKS_PER_SEC / 5; clock() < until;)
		for (int i = 0; i < 200000; i++)
			sink += i;
}

void burn(void);
void burn(void)
{
	HOT();
}

static void *go_on(void *library)
{
	pthread_join(first_thread, NULL);
	((void (*)(void))dlsym(dlopen(library, RTLD_NOW), "burn"))();
	exit(0);
}

/* A pid of 0 is any. */
static pid_t run_as(pid_t pid, const char *program)
{
	struct clone_args how = { .exit_signal = SIGCHLD,
				  .set_tid = pid ? (long)&pid : 0,
				  .set_tid_size = pid != 0 };
	pid_t child = (pid_t)syscall(SYS_clone3, &how, sizeof(how));

	if (child == 0)
		_exit(execl(program, program, NULL));
	return wait(NULL);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc > 3 && strcmp(argv[1], "reuse") == 0)
		return run_as(run_as(0, argv[2]), argv[3]) < 0;
	if (argc > 2 && strcmp(argv[1], "orphan") == 0) {
		first_thread = pthread_self();
		pthread_create(&thread, NULL, go_on, argv[2]);
		pthread_exit(NULL);
	}
	burn();
	if (argc > 2 && strcmp(argv[1], "exec") == 0)
		return execv(argv[2], argv + 2);
	if (argc > 1 && fork() == 0)
		burn();
	wait(NULL);
	return 0;
}
