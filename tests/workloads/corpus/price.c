/* Preloaded, it gives a server that is not ours to rebuild one function whose cost we set: before
 * each write to a socket, price() goes round ROUNDS times. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

static long rounds;
static volatile uint64_t total;
static ssize_t (*real_write)(int, const void *, size_t);
static ssize_t (*real_writev)(int, const struct iovec *, int);

/* nginx clears its workers' environment. */
__attribute__((constructor)) static void start(void)
{
	rounds = strtol(getenv("ROUNDS") ?: "0", NULL, 10);
	real_write = dlsym(RTLD_NEXT, "write");
	real_writev = dlsym(RTLD_NEXT, "writev");
}

__attribute__((noinline)) static void price(void)
{
	uint64_t sum = total;

	for (long i = 0; i < rounds; i++)
		sum = (sum * 31 + i) % 1000003;
	total = sum;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t write(int fd, const void *data, size_t size)
{
	if (!real_write)
		start();
	price();
	return real_write(fd, data, size);
}

ssize_t writev(int fd, const struct iovec *parts, int count)
{
	price();
	return real_writev(fd, parts, count);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
