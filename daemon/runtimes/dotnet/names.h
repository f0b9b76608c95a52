/* The names and lines of .NET's frames, for all processes, within one budget. The caller locks.
 *
 * A frame holds enough to be read again for as long as its process and its code last, so the cache
 * may drop anything. */
#pragma once

#include "runtimes/allowance.h"
#include "runtimes/dotnet/code.h"
#include "runtimes/id_cache.h"

#define DOTNET_NAMES_EMPTY        \
	{                         \
		.budget = MIB(12) \
	}

/* A runtime_process's `data`. */
struct dotnet_process {
	struct id_cache *names;
	uint64_t secret; /* the same for all that share the cache */
	uint32_t major;
	struct dotnet_members members;
	uint32_t misses;	    /* of methods that could not be read, until one can */
	struct allowance allowance; /* for reading its memory */
	struct map packages;	    /* see packages.h */
};

/* What a frame is, beyond its name. */
struct dotnet_traits {
	bool is_resumable; /* the body of an async method or an iterator */
	bool is_handler;   /* it is in a catch or a finally, which has a frame of its own */
};

/* Whether there is nothing to gain by reading the frame now. */
bool dotnet_names_know(struct runtime_process *process, const struct stack_frame *frame);

/* Reads the code's name and lines from the process, unless they are known. */
void dotnet_names_learn(struct runtime_process *process, struct dotnet_code code);

/* Sets the frame's `named`, if its name is known. */
void dotnet_names_name(struct runtime_process *process, struct stack_frame *frame,
		       struct profile *profile);

struct dotnet_traits dotnet_names_traits(struct runtime_process *process,
					 const struct stack_frame *frame);

/* Its head is 0 unless the frame is a method's. */
struct dotnet_code dotnet_frame_code(const struct stack_frame *frame);
