/* Reads .eh_frame, as the Linux Standard Base defines it. What is corrupt costs only its own
 * function's rules. */
#pragma once

#include "binary/cfi.h"

/* A function that the file describes. */
struct described {
	uint64_t start;
	uint32_t size;
	uint32_t at : 31; /* where its description is */
	uint32_t is_go : 1;
};

typedef VEC(struct described) described_vec;

/* Start with `data` and `address` set, and all else zero. */
struct eh_frame {
	struct cursor data;
	uint64_t address;

	/* The CIE that was read last. */
	struct cfi_common common;
	size_t common_at;
	bool has_common, has_augmentation;
	uint8_t encoding;
};

/* The address of .eh_frame, from the start of .eh_frame_hdr; 0 if it does not say. */
uint64_t eh_frame_address(struct cursor header, uint64_t header_address);

void eh_frame_list(struct eh_frame *frames, described_vec *out);

/* Adds the rules of a function that was listed, up to the address `end`. */
void eh_frame_add_rows(struct eh_frame *frames, const struct described *function, uint64_t end,
		       struct rule_rows *rows);
