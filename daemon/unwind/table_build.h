/* Makes the unwind table of an ELF file, in one pass over its code: each function's rules come from
 * .eh_frame, or else from Go's table, or else from its instructions. */
#pragma once

#include "binary/code_file.h"
#include "binary/rule_rows.h"

/* -ENOMEM if the table would take more than `max_bytes`. */
MUST_CHECK int unwind_table_build(const struct code_file *file, size_t max_bytes,
				  struct unwind_table *ret, struct error *err);
