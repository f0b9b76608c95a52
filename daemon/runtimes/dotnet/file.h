/* What libcoreclr.so, or a single-file program that holds it, says of itself. */
#pragma once

#include "runtimes/runtime.h"

#define DOTNET_OLDEST 8
#define DOTNET_NEWEST 10

/* Functions of the runtime's in which a thread waits because it was asked to. */
enum dotnet_wait { DOTNET_SLEEP, DOTNET_JOIN, DOTNET_MONITOR_WAIT, DOTNET_WAIT_COUNT };

struct dotnet_file {
	uint32_t major, minor, patch;
	uint64_t variables; /* g_dacTable, which has the addresses of those that debuggers read */
	/* The runtime is shipped without symbols, and the JIT may inline the methods that call
	 * these. So only their places in the file tell a sleep from a contended lock. */
	struct dotnet_extent {
		uint64_t offset, size;
	} waits[DOTNET_WAIT_COUNT];
};

enum recognition dotnet_recognise(Elf *elf, int fd, const char *path, void *data, struct buf *note);

/* The name of the wait that holds an offset in the file, as its symbol has it; or NULL. */
const char *dotnet_wait_at(const struct dotnet_file *file, uint64_t offset);
