/* Generates one loop, and for each line "NAME" on standard input gives it that name in its perf
 * map, runs it for a while, and says so. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

int main(void)
{
	/* push %rbp; mov %rsp,%rbp; mov $0x100000,%ecx; 1: dec %ecx; jnz 1b; pop %rbp; ret */
	static const char loop[] = "\x55\x48\x89\xe5\xb9\x00\x00\x10\x00\xff\xc9\x75\xfc\x5d\xc3";
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64], name[256];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	if (!map || code == MAP_FAILED)
		return 1;
	memcpy(code, loop, sizeof(loop));
	while (fgets(name, sizeof(name), stdin)) {
		fprintf(map, "%lx %zx %s", (unsigned long)code, sizeof(loop), name);
		fflush(map);
		for (clock_t until = clock() + CLOCKS_PER_SEC / 4; clock() < until;)
			((void (*)(void))code)();
		puts("ran");
		fflush(stdout);
	}
	return unlink(path);
}
