/* Go has no .eh_frame. Its own table gives the depth of the stack at each instruction. */
#pragma once

#include "runtimes/go/pclntab.h"
#include "unwind/code_file.h"
#include "unwind/rule_rows.h"

void go_frames_list(const struct pclntab *table, described_vec *out);

/* Adds the rules of a function that was listed, up to the address `end`. */
void go_frames_add_rows(const struct pclntab *table, const struct described *listed, uint64_t end,
			struct rule_rows *rows);
