/* Copies some of its own code to anonymous memory at the same address, as servers do to get huge
 * pages, and then burns CPU there for half a second. */
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define MOVED __attribute__((noinline, section("moved")))

extern char moved_start[] __asm__("__start_moved");
__asm__(".pushsection moved, \"ax\"\n.balign 65536\n.popsection");

static MOVED void moved_leaf(void)
{
	for (volatile int i = 0; i < 300000; i++)
		;
}

static MOVED void moved_caller(void)
{
	while (clock() < CLOCKS_PER_SEC / 2)
		moved_leaf();
}

int main(void)
{
	size_t size = getpagesize();
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(copy, moved_start, size);
	if (mprotect(copy, size, PROT_READ | PROT_EXEC) < 0 ||
	    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, moved_start) == MAP_FAILED)
		return 1;
	moved_caller();
	return 0;
}
