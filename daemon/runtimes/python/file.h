/* Tells whether an ELF file holds CPython, and which. The file is untrusted. */
#pragma once

#include "bpf/runtimes/python/layout.h"
#include "runtimes/runtime.h"

struct python_file {
	unsigned int minor;
	char version[32]; /* "CPython 3.15.1" */
	bool trusted;	  /* the tests cover its release, or its layout has held in a process */
	bool free_threaded;
	uint64_t runtime;		       /* the address of _PyRuntime in the file */
	struct python_description description; /* of the file alone, and with no secret */
};

/* The runtime's recognise(), whose `data` is a python_file. */
enum recognition python_recognise(Elf *elf, int fd, const char *path, void *data, struct buf *note);
