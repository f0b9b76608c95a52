/* What debug information adds to a file's symbols: where each function is declared, what is inlined
 * in it, and the line that each instruction comes from. DWARF and Go's table both fill this in.
 * For a worker only. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "binary/functions.h"

#define MAX_INLINE_DEPTH 31

/* One file may have several of these, with different roots. */
struct source_file {
	uint32_t root; /* as in struct frame */
	char path[];
};

struct source_line {
	const struct source_file *file; /* NULL if unknown */
	uint32_t line;
};

struct inlined {
	uint64_t start;
	uint32_t size;
	uint32_t depth; /* 0 directly inside a function */
	struct code_origin *origin;
	struct source_line call;
};

/* A run of instructions from one line. In inlined code, that is the innermost function's line. */
struct line_run {
	uint64_t start;
	uint32_t size, line;
	const struct source_file *file;
};

typedef VEC(struct inlined) inlined_vec;
typedef VEC(struct line_run) line_run_vec;

/* All zeroes is an empty one, in which every function is wanted. */
struct code_details {
	/* Only the functions that overlap these sorted ranges need be read. NULL for all. */
	const function_vec *wanted;

	function_vec functions; /* demangled, in no order */
	inlined_vec inlines;
	line_run_vec lines;

	struct arena memory;
	struct map interned;
};

bool details_want(const struct code_details *details, uint64_t start, uint64_t end);

/* Each gives a copy that lives as long as the details, and the same one for equal arguments. */
const char *details_text(struct code_details *details, const char *text);
const struct source_file *details_file(struct code_details *details, const char *path,
				       uint32_t root);
struct code_origin *details_origin(struct code_details *details, const struct code_origin *origin);

void details_add_line(struct code_details *details, uint64_t start, uint64_t end,
		      struct source_line place);

/* Sorts what was read by address, and completes the sorted `functions` from it. */
void details_settle(struct code_details *details, function_vec *functions);

void details_free(struct code_details *details);
