/* Reads Ruby's strings, symbols and classes from a process, in a job. Its memory is untrusted. */
#pragma once

#include "runtimes/memory_window.h"
#include "runtimes/ruby/file.h"

struct ruby_heap {
	struct memory_window memory; /* its `failed` is set by anything that makes no sense, too */
	const struct ruby_release *release;
	uint64_t symbols; /* the address of ruby_global_symbols in the process */
};

/* These add to `out`. Of a long string, they add the end. */
void ruby_add_string(struct ruby_heap *heap, uint64_t string, struct buf *out);
void ruby_add_symbol(struct ruby_heap *heap, uint64_t id, struct buf *out);

/* A file's path is a string, or an array of that and the absolute one. */
void ruby_add_path(struct ruby_heap *heap, uint64_t path, struct buf *out);

/* What comes before the name of one of its methods: "Cart#", or for a singleton class "Cart.".
 * Nothing for a class that has no name. */
void ruby_add_owner(struct ruby_heap *heap, uint64_t owner, struct buf *out);

/* Looks for ruby_global_symbols, which is not exported, in a range of the process's addresses.
 * Sets `symbols`, to 0 if it is not there. */
void ruby_find_symbols(struct ruby_heap *heap, struct file_range range);
