/* As a library (-DLIBRARY), it has 48 KiB of code, with a loop in the middle.
 * moved_library FIRST LAST: copies the library's code to anonymous memory at the same address, but
 * for that many pages at each end, and then burns CPU in the loop for a quarter of a second. */
#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "self_timing.h"

void library_caller(void);

#ifdef LIBRARY

__asm__(".text\n.fill 24576, 1, 0xcc");

static __attribute__((noinline)) void library_leaf(void)
{
	for (volatile int i = 0; i < 300000; i++)
		;
}

void library_caller(void)
{
	while (clock() < CLOCKS_PER_SEC / 4)
		library_leaf();
}

__asm__(".text\n.fill 24576, 1, 0xcc");

#else

static int move_code(struct dl_phdr_info *file, size_t unused, void *context)
{
	char **argv = context;

	for (int i = 0; strstr(file->dlpi_name, "libmoved") && i < file->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
		long first = (long)segment->p_vaddr / 4096 + atol(argv[1]);
		long end =
			(long)(segment->p_vaddr + segment->p_memsz + 4095) / 4096 - atol(argv[2]);
		char *code = (char *)file->dlpi_addr + first * 4096, *copy;
		size_t size = (end - first) * 4096;

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		memcpy(copy, code, size);
		CHECK(mprotect(copy, size, PROT_READ | PROT_EXEC) == 0);
		CHECK(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, code) == code);
		return 1;
	}
	return 0;
}

int main(int argc, char **argv)
{
	CHECK(argc == 3 && dl_iterate_phdr(move_code, argv));
	library_caller();
	return 0;
}

#endif
