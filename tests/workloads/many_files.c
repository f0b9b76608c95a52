/* many_files: for ever runs code in a new file, with the addresses of 200 more on its stack. */
#include <sys/mman.h>
#include <unistd.h>

#include "self_timing.h"

#define FILES 200

/* mov $4000000, %ecx; dec %ecx; jnz back; ret */
static const char spin[] = "\xb9\x00\x09\x3d\x00\xff\xc9\x75\xfc\xc3";

int main(void)
{
	for (;;) {
		void *volatile code[FILES];

		for (int i = 0; i < FILES; i++) {
			int fd = memfd_create("flood", 0);

			CHECK(write(fd, spin, sizeof(spin)) > 0);
			code[i] =
				mmap(NULL, sizeof(spin), PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
			close(fd);
		}
		((void (*)(void))code[0])();
		for (int i = 0; i < FILES; i++)
			munmap(code[i], sizeof(spin));
	}
}
