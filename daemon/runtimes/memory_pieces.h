/* Reads many pieces of a process's memory in few system calls. As runtime_read(), for a job. */
#pragma once

#include "runtimes/runtime.h"

struct memory_piece {
	uint64_t address;
	void *into;
	size_t size;
};

typedef VEC(struct memory_piece) piece_vec;

/* They are read in order. One that cannot be read whole is filled with zeroes. */
void runtime_read_pieces(const struct runtime_process *process, const struct memory_piece *pieces,
			 size_t count);
