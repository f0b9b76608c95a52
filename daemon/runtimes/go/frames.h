/* Go has no .eh_frame. Its own table (pclntab, from Go 1.18 on) gives the depth of the stack at
 * each instruction, and stays in a stripped program. */
#pragma once

#include "unwind/code_file.h"
#include "unwind/rule_rows.h"

struct go_frames {
	struct cursor names, values, functions;
	uint64_t count, text;
	size_t flags_at;
};

/* Finds the table within `data`. `text` is the address of .text. Returns false if there is none. */
bool go_frames_open(struct go_frames *go, struct cursor data, uint64_t text);

void go_frames_list(const struct go_frames *go, described_vec *out);

/* Adds the rules of a function that was listed, up to the address `end`. */
void go_frames_add_rows(const struct go_frames *go, const struct described *function, uint64_t end,
			struct rule_rows *rows);
