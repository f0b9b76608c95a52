/* Walks a copy of a stack, with the same steps and tables that BPF uses. */
#pragma once

#include "base/vec.h"
#include "bpf/unwind/records.h"
#include "bpf/unwind/stack.h"

struct copied_page {
	uint64_t address;
	uint64_t *words; /* a page of them */
};

struct stack_copy {
	struct frame_registers regs;
	uint64_t image;
	VEC(struct copied_page) pages;
	VEC(struct mapping) mappings; /* the executable ones, with their files' entries */
};

struct table_cells {
	const uint32_t *cells;
	size_t count; /* a whole number of lines */
};

struct walked_copy {
	struct user_stack stack;
	uint64_t pointers[USER_STACK_WORDS]; /* for each word, its frame's stack pointer */
};

/* It ends with STACK_TABLE_LATE at a file whose table is awaited, and returns that file's id;
 * otherwise 0. */
uint32_t host_walk(const struct stack_copy *copy, struct table_cells tables,
		   struct walked_copy *ret);
