/* Spins in a function called VERSION, so that a name shows which build of it ran.
 *
 *   versioned MILLISECONDS [MAPPINGS]
 *
 * With MAPPINGS, it then makes that many, and keeps making executable ones. */
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#define TEXT(name)  #name
#define QUOTE(name) TEXT(name)

/* A build id does not cover symbols, so each version must differ in something else too. */
const char version[] = QUOTE(VERSION);

static long milliseconds;

__attribute__((noinline)) void VERSION(long length)
{
	for (clock_t end = clock() + length * 1000; clock() < end;)
		for (int i = 0; i < 100000; i++)
			__asm__ volatile("");
}

__attribute__((noinline)) static void make_mappings(long count)
{
	char *pages = mmap(NULL, count * 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (long i = 0; i < count; i += 2)
		mprotect(pages + i * 4096, 4096, PROT_READ | PROT_EXEC);
	for (clock_t end = clock() + 10 * milliseconds * 1000; clock() < end;)
		munmap(mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}

int main(int count, char **arguments)
{
	milliseconds = atol(arguments[1]);
	VERSION(milliseconds);
	if (count > 2)
		make_mappings(atol(arguments[2]));
	return 0;
}
