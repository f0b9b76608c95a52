/* Recognises the file that holds Ruby's interpreter. */
#pragma once

#include "bpf/runtimes/ruby/layout.h"
#include "runtimes/runtime.h"

/* What differs between releases. */
struct ruby_release {
	uint32_t version; /* 301 for 3.1 */
	uint32_t frame_size;
	uint32_t body_lines, body_catches; /* the body's parent is in the word after its catches */
	uint32_t heap_flags;
	uint32_t last_operator;		     /* the highest ID that is its own serial number */
	uint32_t singleton;		     /* a class's flag */
	uint32_t class_path, class_attached; /* 0 where they are instance variables */
};

struct ruby_file {
	struct ruby_description description;
	struct ruby_release release;
	struct file_range loop; /* vm_exec(), by its offset in the file */
	struct file_range data; /* the addresses of the variables that have initial values */
};

/* NULL for one that Smolder cannot read. */
const struct ruby_release *ruby_find_release(uint32_t version);

enum recognition ruby_recognise(Elf *elf, int fd, const char *path, void *data, struct buf *note);
