/* The members of `struct runtime` for an interpreter whose file tells all that BPF needs to know.
 *
 * The file's `data` must start with its description, of `description_size` bytes, and that with a
 * script_description. */
#pragma once

#include "runtimes/runtime.h"

bool script_describe_file(struct runtime_file *file, uint64_t secret, void *words);
int script_describe(struct runtime_process *process, void *words, struct error *err);

/* For a runtime that finds its frames' folders by itself. */
int script_describe_without_homes(struct runtime_process *process, void *words, struct error *err);

/* For a process whose `data` holds no pointers. */
void script_forget_process(struct runtime_process *process);
