/* Stripping leaves .eh_frame, which still says where each function starts and ends. */
#include "binary/elf_symbols.h"

#include "binary/address_sort.h"

void elf_unwound_functions(Elf *elf, function_vec *out)
{
	AUTO_FREE described_vec described = {};
	struct section section;

	if (!section_find(elf, ".eh_frame", &section))
		return;
	eh_frame_list(
		&(struct eh_frame){ section_cursor(&section), .address = section.header.sh_addr },
		&described);
	vec_sort_by_address(&described);
	vec_reserve(out, described.count);
	vec_for_each(function, &described) {
		if (function->start)
			vec_push(out, { .start = function->start,
					.end = function->start + function->size });
	}
}
