/* Tells whether an ELF file holds PHP, and which. The file is untrusted. */
#pragma once

#include "bpf/runtimes/php/layout.h"
#include "runtimes/runtime.h"

struct php_file {
	struct php_description description;
	bool serves; /* it runs scripts for requests, as all but the CLI do */
};

/* The runtime's recognise(), whose `data` is a php_file. */
enum recognition php_recognise(Elf *elf, int fd, const char *path, void *data, struct buf *note);
