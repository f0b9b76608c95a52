/* Tells whether an ELF file holds Erlang's virtual machine, and which. The file is untrusted. */
#pragma once

#include "bpf/runtimes/erlang/layout.h"
#include "runtimes/runtime.h"

struct erlang_file {
	unsigned int release;
	uint32_t header_functions; /* the offset of `functions` in a module's BeamCodeHeader */
	uint64_t variables, variables_size; /* its .bss */
	struct erlang_description description;
};

/* The runtime's recognise(), whose `data` is an erlang_file. */
enum recognition erlang_recognise(Elf *elf, int fd, const char *path, void *data, struct buf *note);
