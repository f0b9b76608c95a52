/* Runs DWARF's call frame instructions, keeping track of only what a rule can say. */
#pragma once

#include "base/cursor.h"
#include "binary/rule_rows.h"

struct cfi_state {
	struct unwind_rule rule;
	/* The PLT's rule: the CFA is a word higher from this byte of each 16 on. 0 elsewhere. */
	uint8_t pushed_from;
	/* From the CFA to where IP and FP are saved, if that is too far for the rule to say. */
	int32_t far_ip, far_fp;
};

/* What a CIE says. */
struct cfi_common {
	uint64_t code_factor;
	int64_t data_factor;
	uint64_t return_register;
	bool is_signal_frame;
	struct cfi_state initial;
};

/* Sets `common->initial` from a CIE's instructions. Returns false if they are corrupt. */
bool cfi_read_initial(struct cfi_common *common, struct cursor instructions);

/* Adds the rules for a function at [start, end). From a corrupt instruction on, there are none. */
void cfi_add_rows(const struct cfi_common *common, struct cursor instructions, uint64_t start,
		  uint64_t end, struct rule_rows *rows);
