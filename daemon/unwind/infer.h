/* Works out rules from machine code, for the functions that a file does not describe: all of musl,
 * the C runtime's stubs, assembly with no CFI, and programs built with no unwind tables.
 *
 * It follows the flow of control from each function's start and counts what is pushed. Where the
 * code cannot be followed there is no rule, and the walk tries the frame pointer. */
#pragma once

#include "base/cursor.h"
#include "binary/rule_rows.h"

struct undescribed {
	struct cursor code;
	uint64_t address;
	/* Where functions are known to start within the code, in order. Others are found. */
	const uint64_t *starts;
	size_t start_count;
	uint64_t entry; /* the file's */
};

void infer_rows(const struct undescribed *piece, struct rule_rows *rows);
