/* Reads functions from an ELF file's own tables. For a worker only.
 * Names are left mangled, and live as long as the Elf or the arena. What is corrupt is skipped. */
#pragma once

#include <gelf.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/cursor.h"
#include "binary/functions.h"

struct section {
	GElf_Shdr header;
	Elf_Data *data; /* NULL if the file holds no content for it */
};

/* NULL at the end. */
Elf_Scn *section_next(Elf *elf, Elf_Scn *previous, GElf_Shdr *header, const char **name);

/* Whether there is a section of that name, with content. `elf` may be NULL. */
bool section_find(Elf *elf, const char *name, struct section *ret);

static inline struct cursor section_cursor(const struct section *section)
{
	return cursor_over(section->data->d_buf, section->data->d_size);
}

/* The address ranges of the sections that hold code. */
void elf_code_ranges(Elf *elf, function_vec *out);

/* Adds the functions of the SHT_SYMTAB or SHT_DYNSYM, and returns whether there were any.
 * `unwound` is sorted, and gives sizes to the symbols that lack one. */
bool elf_symbols(Elf *elf, uint32_t type, const function_vec *unwound, function_vec *out);

/* The stubs through which other files' functions are called, as `name@plt`. */
void elf_plt_stubs(Elf *elf, struct arena *names, function_vec *out);

/* What .eh_frame describes: functions with no names. */
void elf_unwound_functions(Elf *elf, function_vec *out);

/* Those of `unwound` that a signal's handler returns to, under the name that libc does not export.
 * A crash is blamed on the code beyond that frame, and not on the handler that reported it. */
void elf_signal_trampolines(Elf *elf, const function_vec *unwound, function_vec *out);

/* MiniDebugInfo: the ELF image in .gnu_debugdata, inflated into `image`. NULL if there is none. */
Elf *elf_mini_debug_info(Elf *elf, struct buf *image);
