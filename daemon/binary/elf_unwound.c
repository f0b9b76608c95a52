/* Stripping leaves .eh_frame, which still says where each function starts and ends. */
#include "binary/elf_symbols.h"

#include "arch/instruction.h"
#include "binary/address_sort.h"

#define LONGEST_TRAMPOLINE 12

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

/* Its description starts one byte early, so that a return address less one is within it. */
static bool is_trampoline(struct cursor code)
{
	cursor_u8(&code);
	return instruction_read(&code).effect == EFFECT_SIGRETURN;
}

void elf_signal_trampolines(Elf *elf, const function_vec *unwound, function_vec *out)
{
	struct section text;

	if (!section_find(elf, ".text", &text))
		return;
	vec_for_each(function, unwound) {
		struct cursor code = section_cursor(&text);

		if (function->end - function->start > LONGEST_TRAMPOLINE)
			continue;
		cursor_take(&code, function->start - text.header.sh_addr);
		if (!code.failed && is_trampoline(code))
			vec_push(out, { .start = function->start,
					.end = function->end,
					.origin.name = "__restore_rt" });
	}
}
