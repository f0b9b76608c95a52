/* From a piece of machine code that BPF has met to the method that it was compiled from. */
#pragma once

#include "bpf/runtimes/dotnet/layout.h"
#include "runtimes/memory_window.h"

/* The offsets of members that differ with the release, the machine and the C library. Each is 0
 * until it has been found in the process. */
struct dotnet_members {
	uint32_t assembly, precompiled; /* of a Module */
	uint32_t entry_points;		/* of a ReadyToRunInfo */
};

struct dotnet_body {
	uint64_t method; /* its MethodDesc */
	uint32_t start;	 /* of the piece, from that of the method */
	uint32_t size;	 /* of the method without its handlers of exceptions, which follow it */
	struct buf bounds;
};

/* `major` is the release of .NET. The caller frees the bounds, whatever the result. */
bool dotnet_read_body(struct memory_window *memory, uint32_t major, struct dotnet_members *members,
		      struct dotnet_code code, struct dotnet_body *ret);
