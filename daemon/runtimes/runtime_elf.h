/* Looks into the file that a runtime is asked to recognise. The file is untrusted. */
#pragma once

#include "binary/code_file.h"

typedef void symbol_visitor(void *context, const char *name, const GElf_Sym *symbol);

/* The table of the symbols that it exports, or NULL. */
Elf_Scn *runtime_elf_exports(Elf *elf);

/* NULL if it has none of that name. */
Elf_Scn *runtime_elf_section(Elf *elf, const char *name, GElf_Shdr *header);

/* What follows `prefix` in the first of a section's strings in which a digit does; NULL for none.
 * The caller frees it. */
char *runtime_elf_version(Elf *elf, const char *section_name, const char *prefix);

/* Visits each symbol that a table defines. `section` may be NULL. */
void runtime_elf_symbols(Elf *elf, Elf_Scn *section, symbol_visitor *visit, void *context);

/* Looks for `names`, which end with NULL, in the table of this type: SHT_DYNSYM or SHT_SYMTAB. Sets
 * the item of `found` for each that it defines. */
void runtime_elf_find(Elf *elf, uint32_t table, const char *const *names, GElf_Sym *found);

/* The part of the file that holds an address; of size 0 if none does. */
struct file_part runtime_elf_segment(Elf *elf, uint64_t address);

/* Returns false unless the file holds all of it. */
bool runtime_elf_read(Elf *elf, int fd, uint64_t address, void *into, size_t size);

/* Adds the functions that have unwind information, in no particular order. */
void runtime_elf_functions(const struct code_file *file, described_vec *out);

/* The rarely run part of an interpreter's loop, which the compiler may have put elsewhere; of size
 * 0 if there is none. */
struct file_part runtime_elf_cold_part(int fd, struct file_part loop);
