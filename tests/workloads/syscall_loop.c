/* Spends its time in the kernel, beneath functions of its own, until it is killed. */
#include <fcntl.h>
#include <unistd.h>

int read_zeroes(int fd);

__attribute__((noinline)) int read_zeroes(int fd)
{
	static char zeroes[1 << 16];

	return read(fd, zeroes, sizeof(zeroes)) > 0;
}

int main(void)
{
	int fd = open("/dev/zero", O_RDONLY);

	while (read_zeroes(fd))
		;
	return 1;
}
