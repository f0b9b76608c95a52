/* The parts of an ELF file that unwind rules come from. The file is untrusted, and may change while
 * it is read, so it is never mapped. */
#pragma once

#include <gelf.h>

#include "base/buf.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/vec.h"
#include "binary/eh_frame.h"

struct file_part {
	uint64_t address, offset, size;
};

typedef VEC(uint64_t) address_vec;

struct code_file {
	int fd;
	uint64_t size;
	Elf *elf;
	struct buf image;	    /* for elf_supply_sections() */
	uint64_t entry;		    /* 0 for none */
	bool is_program;	    /* and not a library, whose entry may be any function */
	bool needs_libc;	    /* and so holds none of its code */
	VEC(struct file_part) code; /* by offset */
	struct file_part eh_frame;  /* of size 0 if there is none */
};

/* -ENOEXEC if it is no ELF file at all, -EBADMSG if it is corrupt. The descriptor stays the
 * caller's. Call code_file_close() whatever the result. */
MUST_CHECK int code_file_open(struct code_file *file, int fd, struct error *err);
void code_file_close(struct code_file *file);
DEFINE_AUTO_VALUE(code_file, code_file_close);

/* Up to `limit` bytes from the start of a part, which live until `*memory` is freed. */
struct cursor code_file_read(const struct code_file *file, struct file_part part, size_t limit,
			     void **memory);

/* The addresses of the functions that have symbols, in order. */
void code_file_function_starts(const struct code_file *file, address_vec *out);
