/* Reads all that is wanted from a file, so that it can be closed. This is the slow part of meeting
 * a file, and touches nothing that other threads share. */
#pragma once

#include "runtimes/runtime.h"
#include "targets/mapped.h"
#include "unwind/rule_rows.h"

struct loaded {
	enum file_state state;
	struct error problem; /* unless it is FILE_READY */
	struct unwind_table table;

	/* Only the first time. */
	struct symbol_file *symbols;
	struct runtime_file runtime;
	bool runtime_supported;
	struct file_identity identity;
};

/* `symbols` is NULL for a file that has been read before, and needs only its table again. */
void load_file(const struct opened *file, size_t max_bytes, struct symbols *symbols,
	       struct loaded *ret);
