/* Gives section headers back to an ELF file that has lost them, as sstrip and packers leave it, so
 * that every other reader can go by sections. For a worker only. */
#pragma once

#include <gelf.h>

#include "base/buf.h"

/* Returns `elf` if it has sections, or is NULL. Otherwise it ends `elf`, and returns a copy that
 * lives in `image`, with the sections that its segments reveal: its code, its unwind information,
 * its exported symbols and Go's tables. `fd` is the file's. */
Elf *elf_supply_sections(Elf *elf, int fd, struct buf *image);
