/* What the caches of v8_names hold. names.c puts these there, and frames.c makes frames of them. */
#pragma once

#include "runtimes/v8/names.h"
#include "runtimes/v8/script.h"

struct known_function {
	uint64_t script;
	uint32_t number;
	uint32_t position; /* of its parameters, in the script */
	bool is_wasm;
	uint32_t positions_size;
	char data[]; /* V8's table of positions for its bytecode, and then its own name, if any */
};

/* A table of places. It is kept under its hash, so that the processes that run a script share it.
 */
struct known_places {
	size_t size;
	char data[];
};

/* As a v8_code_site. */
struct known_site {
	int32_t bytecode;
	uint32_t count;
	struct known_level {
		uint64_t function; /* 0 if it could not be read */
		uint32_t position;
	} levels[];
};

static inline const char *known_function_name(const struct known_function *function)
{
	return function->data + function->positions_size;
}
