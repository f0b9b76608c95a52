/* Recognises the file that holds Perl's interpreter. */
#pragma once

#include "bpf/runtimes/perl/layout.h"
#include "runtimes/runtime.h"

struct perl_file {
	struct perl_description description;
	struct file_range loop; /* Perl_runops_standard(), by its offset in the file */
};

enum recognition perl_recognise(Elf *elf, int fd, const char *path, void *data, struct buf *note);
