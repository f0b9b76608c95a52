/* Go has no .eh_frame. Its own table gives the depth of the stack at each instruction. */
#pragma once

#include "binary/code_file.h"
#include "binary/rule_rows.h"
#include "runtimes/go/pclntab.h"

void go_frames_list(const struct pclntab *table, described_vec *out);

/* Adds the rules of a function that was listed, up to the address `end`. */
void go_frames_add_rows(const struct pclntab *table, const struct described *listed, uint64_t end,
			struct rule_rows *rows);
