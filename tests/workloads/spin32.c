/* A 32-bit program that needs no C library: it spins, and then sleeps for half a second.
 * Build it with -m32 -nostdlib -static. */
#define EXIT	  1
#define NANOSLEEP 162

static inline __attribute__((always_inline)) void call(int number, const void *argument)
{
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(argument), "c"(0) : "memory");
}

__attribute__((noinline)) static void spin(void)
{
	for (volatile int i = 0; i < 100000000; i++)
		;
}

__attribute__((noinline)) static void doze(void)
{
	static const int length[2] = { 0, 500000000 };

	call(NANOSLEEP, length);
}

void _start(void) /* NOLINT(bugprone-reserved-identifier) */
{
	spin();
	doze();
	call(EXIT, 0);
}
