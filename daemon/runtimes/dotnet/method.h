/* Follows a MethodDesc, the runtime's record of a method, to its assembly and its name. */
#pragma once

#include "runtimes/dotnet/assembly.h"
#include "runtimes/dotnet/spelling.h"

struct dotnet_method {
	uint64_t module;
	uint32_t row;	       /* in its assembly's table of methods */
	uint64_t dynamic_name; /* in place of those, the address of its name */
};

/* `major` is the release of .NET. */
bool dotnet_read_method(struct memory_window *memory, uint32_t major, uint64_t address,
			struct dotnet_method *ret);

bool dotnet_name_method(struct memory_window *memory, const struct dotnet_assembly *assembly,
			uint32_t row, struct dotnet_spelling *ret);
