/* unwind_table_bench FILE
 * Prints the CPU nanoseconds to build a file's unwind table, its bytes, and the CPU nanoseconds
 * that libdw takes to visit the same rules. */
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "unwind/table_build.h"

static void visit_with_libdw(const struct code_file *file)
{
	Dwarf_CFI *cfi = dwarf_getcfi_elf(file->elf);

	vec_for_each(part, &file->code) {
		for (Dwarf_Addr at = part->address; at < part->address + part->size;) {
			Dwarf_Addr end = 0;
			Dwarf_Frame *frame;

			if (dwarf_cfi_addrframe(cfi, at, &frame) == 0) {
				dwarf_frame_info(frame, NULL, &end, NULL);
				free(frame);
			}
			/* Over the padding, to where a function may start. */
			at = end > at ? end : (at + 16) / 16 * 16;
		}
	}
	dwarf_cfi_end(cfi);
}

int main(UNUSED int count, char **arguments)
{
	AUTO_CLOSE int fd = open(arguments[1], O_RDONLY);
	AUTO(code_file) struct code_file file = {};
	AUTO(unwind_table) struct unwind_table table = {};
	int64_t start = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	struct error err = {};

	if (code_file_open(&file, fd, &err) < 0 ||
	    unwind_table_build(&file, GIB(1), &table, &err) < 0) {
		fprintf(stderr, "%s: %s\n", arguments[1], err.message);
		return 1;
	}

	int64_t built = clock_read(CLOCK_PROCESS_CPUTIME_ID);

	visit_with_libdw(&file);
	printf("%ld %zu %ld\n", built - start, table.cells.count * sizeof(uint32_t),
	       clock_read(CLOCK_PROCESS_CPUTIME_ID) - built);
	return 0;
}
