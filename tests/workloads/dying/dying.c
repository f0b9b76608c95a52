/* Holds memory, or dies, in the way that its first argument names. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <pthread.h>

#define MIB  (1L << 20)
#define KEPT __attribute__((noipa))

static sigjmp_buf recovery;
static volatile int *volatile nowhere = (int *)0x18;

KEPT static void write_nowhere(void)
{
	*nowhere = 1;
}

KEPT static void *serve_request(void *result)
{
	write_nowhere();
	return result;
}

static void (*volatile callback)(void);

KEPT static void *dispatch(void *result)
{
	callback();
	return result;
}

/* As a handler that writes a report does. */
KEPT static void report_crash(int number)
{
	raise(number);
	_exit(1);
}

KEPT static void spin_briefly(void)
{
	while (clock() < CLOCKS_PER_SEC / 10)
		for (volatile int i = 0; i < 100000; i++)
			;
}

KEPT static void check_invariant(void)
{
	abort();
}

static void recover(int signal)
{
	siglongjmp(recovery, signal);
}

KEPT static void fill_cache(long bytes)
{
	volatile char *pages =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (long i = 0; i < bytes; i += 4096)
		pages[i] = 1;
}

KEPT static void *leak(void *pace)
{
	while (pace) {
		fill_cache(MIB);
		usleep(*(long *)pace);
	}
	return NULL;
}

KEPT static void *doze(void *result)
{
	pause();
	return result;
}

static void in_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	pthread_create(&thread, NULL, run, argument);
	pthread_join(thread, NULL);
}

/* Each worker shares what was filled before it, and has a quarter as much of its own. */
static void hold(long bytes, long workers)
{
	fill_cache(bytes);
	for (long i = 0; i < workers; i++) {
		if (!fork()) {
			fill_cache(bytes / 4);
			break;
		}
	}
	printf("%d\n", getpid());
	fflush(stdout);
	doze(NULL);
}

int main(int count, char **words)
{
	long number = count > 2 ? strtol(words[2], NULL, 10) : 0;
	pthread_t idle;

	if (!strcmp(words[1], "hold"))
		hold(number * MIB, count > 3 ? strtol(words[3], NULL, 10) : 0);
	if (!strcmp(words[1], "leak"))
		in_thread(leak, &number);
	if (!strcmp(words[1], "young"))
		spin_briefly();
	if (!strcmp(words[1], "wild"))
		callback = (void (*)(void)) & recovery;
	if (!strcmp(words[1], "null") || !strcmp(words[1], "wild"))
		in_thread(dispatch, NULL);
	if (!strcmp(words[1], "report"))
		sigaction(SIGSEGV,
			  &(struct sigaction){ .sa_handler = report_crash,
					       .sa_flags = SA_RESETHAND | SA_NODEFER },
			  NULL);
	if (!strcmp(words[1], "fault") || !strcmp(words[1], "young") || !strcmp(words[1], "report"))
		in_thread(serve_request, NULL);
	if (!strcmp(words[1], "abort"))
		check_invariant();
	if (!strcmp(words[1], "recover") && !sigsetjmp(recovery, 1)) {
		signal(SIGSEGV, recover);
		serve_request(NULL);
	}
	pthread_create(&idle, NULL, doze, NULL);
	usleep(50000);
	return 3;
}
