/* Reads which function and line an address belongs to, from a running virtual machine. Its memory
 * is untrusted. As runtime_read(), for a job. */
#pragma once

#include "bpf/runtimes/script_function.h"
#include "runtimes/runtime.h"

/* The addresses of two of its variables. */
struct erlang_tables {
	uint64_t modules; /* `r` in beam_ranges.c, which lists their addresses in order */
	uint64_t atoms;	  /* erts_atom_table's `seg_table` */
};

/* A stripped build has no symbols for them, so they are found by what they hold. Returns false if
 * they are not there, as while it starts. */
bool erlang_find_tables(const struct runtime_process *process, struct erlang_tables *ret);

enum erlang_lookup { ERLANG_FOUND, ERLANG_IN_NO_MODULE, ERLANG_UNREADABLE };

/* The function's scope is its module, its flags are its arity, and it has no id. `line` is 0 if
 * that is not known. */
enum erlang_lookup erlang_look_up(const struct runtime_process *process,
				  const struct erlang_tables *tables, uint64_t address,
				  struct script_function *function, uint32_t *line);
