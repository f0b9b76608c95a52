/* pauses STACKS FILE: computes for ever under STACKS distinct stacks, each 30 frames and 8 KiB
 * deep, while it sweeps the caches. It watches the clock, and keeps in FILE when interrupts last
 * paused it and for how long. That is how a profiler's cost in the kernel shows from outside. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "self_timing.h"

#define DEPTH	  28
#define HEAP_SIZE (16 << 20)

/* A shorter pause is a cache miss. A longer one is another task's turn, or the hypervisor's. */
#define SHORTEST (2 * MICROSECOND)
#define LONGEST	 (300 * MICROSECOND)

#define KEPT (1 << 17)

static struct pause {
	int64_t start, length;
} * pauses;
static volatile char heap[HEAP_SIZE];

static FRAME void watch(void)
{
	static int64_t last;
	static uint32_t at, count;

	for (int turn = 0; turn < 1000; turn++) {
		int64_t now = elapsed_time();

		if (now - last > SHORTEST && now - last < LONGEST)
			pauses[count++ % KEPT] = (struct pause){ last, now - last };
		last = now;
		for (int i = 0; i < 4; i++)
			heap[(at += 64) % HEAP_SIZE]++;
	}
}

#define LEAF()	    watch()
#define FRAME_BYTES 272
#include "branches.h"

int main(int argc, char **argv)
{
	long stacks;
	int file;

	CHECK(argc == 3);
	stacks = strtol(argv[1], NULL, 10);
	file = open(argv[2], O_RDWR | O_CREAT, 0600);
	CHECK(file >= 0 && !ftruncate(file, KEPT * sizeof(*pauses)));
	pauses = mmap(NULL, KEPT * sizeof(*pauses), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_POPULATE, file, 0);
	CHECK(pauses != MAP_FAILED);
	for (uint64_t i = 0;; i++)
		descend(i % stacks, DEPTH);
}
