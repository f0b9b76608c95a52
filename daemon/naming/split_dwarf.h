/* Split DWARF (-gsplit-dwarf). The program keeps only a skeleton of each unit, with its lines and
 * addresses. The rest is in a .dwo file for each unit, or in one .dwp package for them all.
 *
 * libdw finds .dwo files only by opening them, which a worker may not do, and before elfutils 0.191
 * it reads no package. So a unit's sections are put together here into a view, which looks to libdw
 * like an ordinary file. For a worker only. */
#pragma once

#include <elfutils/libdw.h>

#include "binary/elf_symbols.h"

struct split_file {
	int fd;
	Elf *elf; /* NULL if there is no file */
};

/* What the units of one program share. Set `program`, which is the file with the skeletons. */
struct split_dwarf {
	Elf *program;
	bool has_asked_for_package;
	struct split_file package;
	uint32_t found, missed; /* .dwo files */
	struct buf old_ranges;	/* DWARF 4's, after a pad */
};

struct split_unit {
	Dwarf_Die die, skeleton;

	struct split_file file; /* unless it is in the package */
	struct buf image;
	Elf *view;
	Dwarf *dwarf;
	struct cursor range_lists;
	uint64_t range_base;
};

/* Whether the unit is a skeleton, and the rest of it was found. `ret` starts as all zeroes, and
 * must be closed either way. */
bool split_unit_open(struct split_dwarf *split, Dwarf_Die *skeleton, struct split_unit *ret);
void split_unit_close(struct split_unit *unit);
DEFINE_AUTO_VALUE(split_unit, split_unit_close);

/* Gives the offset and the base with which to start dwarf_ranges() on one of the unit's entries. */
ptrdiff_t split_unit_ranges(struct split_unit *unit, Dwarf_Die *die, Dwarf_Addr *base);

void split_dwarf_free(struct split_dwarf *split);
