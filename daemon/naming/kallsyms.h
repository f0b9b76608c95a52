/* Reads the kernel's own functions, without modules, from a file in the form of /proc/kallsyms. */
#pragma once

#include "naming/table.h"

struct address_range {
	uint64_t start, end;
};

struct kernel_text {
	struct name_table *table;
	struct address_range all, scheduler, locks;
};

/* Gives all zeroes if the file cannot be read, or hides the addresses. */
void kallsyms_read(const char *path, struct kernel_text *ret);
