/* Reads the names of a function that BPF has met, and spells them as Ruby 3.4's backtraces do. */
#pragma once

#include "runtimes/ruby/heap.h"

/* The file of a method that is written in C, as Ruby's own profilers have it. */
#define RUBY_C_FILE "<cfunc>"

/* The name is the scope and then the name, and the flags are its twin. The id is left 0. Returns
 * false if it is no longer there. */
bool ruby_read_function(struct ruby_heap *heap, const struct ruby_function *function,
			struct script_function *ret);
