/* The functions of one file while its table is being made, by virtual address. */
#pragma once

#include "base/vec.h"
#include "binary/code_file.h"

/* A function as its source has it. The strings belong to whoever found it. */
struct code_origin {
	const char *name; /* NULL if unknown */
	const char *file; /* NULL if unknown */
	uint32_t line;
	uint32_t root, twin; /* as in struct frame */
	bool is_hidden;	     /* the compiler made it, and its language shows it in no stack */
};

struct code_function {
	uint64_t start, end;
	struct code_origin origin;
	uint32_t rank; /* among names for one address, the lowest wins */
	/* For a static function with no DWARF: the source file that the symbol table gives, and
	 * which of the linked files that is, from 1. */
	uint32_t unit;
	const char *unit_name;
};

typedef VEC(struct code_function) function_vec;

void functions_sort(function_vec *functions);

/* Gives `settled`, which is sorted and has no overlaps, the parts of `layer` that it lacks. Within
 * the layer, which is sorted in passing, an inner function wins over the one around it. */
void functions_fill(function_vec *settled, function_vec *layer);

/* The first of the sorted functions that starts after the address, or their count. */
size_t functions_after(const function_vec *functions, uint64_t address);

/* The last sorted function to start at or before the address, if it covers it; else NULL. */
struct code_function *functions_find(const function_vec *functions, uint64_t address);

/* Of the names for one address, the one that a programmer would have written ranks lowest. */
uint32_t alias_rank(const char *name, bool local);
