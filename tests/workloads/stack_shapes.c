/* stack_shapes spin|sleep MILLISECONDS SHAPE...
 * Reaches arrive() by each awkward route in turn, and spins or sleeps there. A SHAPE that is a
 * number is a recursion that deep. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "../../arch/test_code.h"

#define FRAME __attribute__((noinline, used))
/* After a call, this stops it from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")

static int sleeps;
static long milliseconds;
static volatile int signalled;

static inline __attribute__((always_inline)) long used_milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define SPIN(work)                                                                      \
	for (long end = used_milliseconds() + milliseconds; used_milliseconds() < end;) \
		for (int i = 0; i < 20000; i++)                                         \
	work

FRAME static void arrive(void)
{
	if (sleeps)
		usleep(milliseconds * 1000);
	else
		SPIN(STAY());
	STAY();
}

FRAME static void recurse(long depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		arrive();
	STAY();
}

FRAME static int compare(const void *a, const void *b)
{
	arrive();
	return *(const int *)a - *(const int *)b;
}

FRAME static void by_callback(void)
{
	int numbers[] = { 2, 1 };

	qsort(numbers, 2, sizeof(int), compare);
	STAY();
}

FRAME static void handler(int number)
{
	arrive();
	signalled = number;
}

FRAME static void interrupted(int flags)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags };

	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
	STAY();
}

FRAME static void by_signal(void)
{
	interrupted(0);
	STAY();
}

FRAME static void by_other_stack(void)
{
	static char room[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = room, .ss_size = sizeof(room) }, NULL);
	interrupted(SA_ONSTACK);
	STAY();
}

FRAME static void by_alloca(void)
{
	char *room = alloca(100 + milliseconds);

	arrive();
	__asm__ volatile("" ::"r"(room) : "memory");
}

/* With both, the compiler keeps the frame's address in memory. */
FRAME static void by_realignment(void)
{
	char aligned[256] __attribute__((aligned(256)));
	char *room = alloca(100 + milliseconds);

	arrive();
	__asm__ volatile("" ::"r"(room), "r"(aligned) : "memory");
}

FRAME static void by_large_frame(void)
{
	char room[3 << 20];

	arrive();
	__asm__ volatile("" ::"r"(room) : "memory");
}

FRAME static void *thread_main(void *argument)
{
	arrive();
	STAY();
	return argument;
}

FRAME static void by_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, thread_main, NULL);
	pthread_join(thread, NULL);
}

/* No CFI, no frame pointer, and rubbish in its register. */
void bare_assembly(void (*next)(void));
__asm__(".text; .type bare_assembly, %function; bare_assembly:" BARE_CALL
	"; .size bare_assembly, . - bare_assembly");

#ifdef BALLAST
#define TEXT(number)  #number
#define QUOTE(number) TEXT(number)
/* Never run: it only adds twice that many rows to the unwind table. */
__asm__(".text; .cfi_startproc; .rept " QUOTE(
	BALLAST) "; push %rax; .cfi_adjust_cfa_offset 8;"
		 "pop %rax; .cfi_adjust_cfa_offset -8; .endr; ret; .cfi_endproc");
#endif

FRAME static void by_assembly(void)
{
	bare_assembly(arrive);
	STAY();
}

FRAME static void by_generated_code(void)
{
	static const char code[] = LINKED_CALL;
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	((void (*)(void (*)(void)))page)(arrive);
	STAY();
}

#ifdef __GLIBC__
FRAME static void coroutine(void)
{
	arrive();
	STAY();
}

FRAME static void by_context(void)
{
	static char room[1 << 16];
	ucontext_t outer, inner;

	getcontext(&inner);
	inner.uc_stack = (stack_t){ .ss_sp = room, .ss_size = sizeof(room) };
	inner.uc_link = &outer;
	makecontext(&inner, coroutine, 0);
	swapcontext(&outer, &inner);
}
#endif

/* The rest only spin, and elsewhere than in arrive(). */

FRAME static void tiny_leaf(void)
{
	STAY();
}

FRAME static void in_tiny_leaf(void)
{
	SPIN(tiny_leaf());
}

FRAME static void in_vdso(void)
{
	struct timespec now;

	SPIN(clock_gettime(CLOCK_MONOTONIC_COARSE, &now));
}

/* Under LD_BIND_NOT, each call goes through the dynamic linker. */
FRAME static void in_plt(void)
{
	static const char *volatile text = "1";
	volatile long sum = 0;

	SPIN(sum += strtol(text, NULL, 10));
}

/* clang-format off */
#define SHAPE(function) { #function, function }
/* clang-format on */

static const struct {
	const char *name;
	void (*run)(void);
} shapes[] = {
	SHAPE(by_callback),    SHAPE(by_signal),	 SHAPE(by_other_stack), SHAPE(by_alloca),
	SHAPE(by_realignment), SHAPE(by_large_frame),	 SHAPE(by_thread),	SHAPE(by_assembly),
	SHAPE(in_tiny_leaf),   SHAPE(by_generated_code), SHAPE(in_vdso),	SHAPE(in_plt),
#ifdef __GLIBC__
	SHAPE(by_context),
#endif
};

int main(int count, char **arguments)
{
	sleeps = strcmp(arguments[1], "sleep") == 0;
	milliseconds = atol(arguments[2]);
	for (int i = 3; i < count; i++) {
		if (atol(arguments[i]))
			recurse(atol(arguments[i]));
		for (size_t j = 0; j < sizeof(shapes) / sizeof(shapes[0]); j++) {
			if (strcmp(arguments[i], shapes[j].name) == 0)
				shapes[j].run();
		}
	}
	return 0;
}
