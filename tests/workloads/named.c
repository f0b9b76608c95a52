/* Burns CPU for argv[1] seconds in HOT, by way of two inlined functions. A build can rename HOT.
 * With a second argument it burns in code that no symbol covers, just after `before_gap`. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifndef HOT
#define HOT hot_function
#endif

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void inner_inlined(void)
{
	for (int i = 0; i < 200000; i++)
		sink += i;
}

static inline __attribute__((always_inline)) void outer_inlined(void)
{
	inner_inlined();
	sink ^= 1;
}

static __attribute__((noinline)) void HOT(void)
{
	outer_inlined();
}

/* A linker can be told to give this section a segment of its own. */
static __attribute__((noinline, section(".far"))) void far_function(void)
{
	for (int i = 0; i < 100; i++)
		sink += i;
}

__asm__(".text\n"
	".type before_gap, @function\n"
	"before_gap: .cfi_startproc; jmp 1f; .cfi_endproc\n"
	".size before_gap, . - before_gap\n"
	"1: .cfi_startproc; mov $200000, %ecx\n"
	"2: dec %ecx; jnz 2b; ret; .cfi_endproc\n");
void before_gap(void);

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? atof(argv[1]) : 0;

	while ((double)clock() / CLOCKS_PER_SEC < seconds) {
		if (argc > 2)
			before_gap();
		else
			HOT();
		far_function();
	}
	return puts("done") < 0;
}
