/* Publishes an OpenTelemetry process context, reads a line, and then works under thread contexts:
 * 600 ms of CPU time as tenant "big", 200 as "small", and 200 with a context that is not valid. It
 * then waits as "blocked" for its input's end. Its argument is the library with attach(), if that
 * is not built in. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef BUILT_IN
#include "otel_thread.c" /* NOLINT(bugprone-suspicious-include) */
#endif

/* A ProcessContext. Each line is a field's tag and length, and then its text if it has any. */
/* clang-format off */
static const char payload[] =
	"\x0a\x00"
	"\x12\x26" "\x0a\x1a" "threadlocal.schema_version" "\x12\x08" "\x0a\x06" "tls_v1"
	"\x12\x45" "\x0a\x1d" "threadlocal.attribute_key_map" "\x12\x24" "\x2a\x22"
		"\x0a\x08" "\x0a\x06" "secret"
		"\x0a\x0c" "\x0a\x0a" "http.route"
		"\x0a\x08" "\x0a\x06" "tenant";
/* clang-format on */

enum { SECRET, ROUTE, TENANT };

static struct {
	uint8_t trace[16], span[8], valid, flags;
	uint16_t size;
	uint8_t attributes[128];
} context;

static void publish(void)
{
	struct {
		char signature[8];
		uint32_t version, size;
		uint64_t published;
		const char *payload;
	} header = {
		{ 'O', 'T', 'E', 'L', '_', 'C', 'T', 'X' }, 2, sizeof(payload) - 1, 1, payload
	};
	int fd = memfd_create("OTEL_CTX", MFD_CLOEXEC);

	if (write(fd, &header, sizeof(header)) < 0 ||
	    mmap(NULL, sizeof(header), PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		_exit(1);
	close(fd);
}

static void add(uint8_t key, const char *value)
{
	uint8_t *entry = context.attributes + context.size;

	entry[0] = key;
	entry[1] = strlen(value);
	memcpy(entry + 2, value, entry[1]);
	context.size += 2 + entry[1];
}

static void become(const char *tenant, uint8_t valid)
{
	*(volatile uint8_t *)&context.valid = 0;
	context.size = 0;
	add(TENANT, "replaced");
	add(SECRET, "hunter2");
	add(ROUTE, "/cart");
	add(TENANT, tenant);
	__atomic_store_n(&context.valid, valid, __ATOMIC_RELEASE);
}

static double thread_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void work(const char *tenant, uint8_t valid, double seconds)
{
	double end = thread_seconds() + seconds;

	become(tenant, valid);
	while (thread_seconds() < end)
		for (volatile int i = 0; i < 100000; i++)
			;
}

int main(int count, char **arguments)
{
#ifndef BUILT_IN
	void (*attach)(void *) = dlsym(dlopen(arguments[count - 1], RTLD_NOW), "attach");
#else
	(void)count, (void)arguments;
#endif

	attach(&context);
	publish();
	getchar();
	work("big", 1, 0.6);
	work("small", 1, 0.2);
	work("invalid", 0, 0.2);
	become("blocked", 1);
	puts("done");
	fflush(stdout);
	while (getchar() != EOF)
		;
	return 0;
}
