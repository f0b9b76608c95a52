/* Turns a stack's words into nodes of a profile. The caller locks. */
#pragma once

#include "targets/images.h"
#include "unwind/copies.h"
#include "unwind/unwinder.h"

/* In resolved_stack's `naming`, beside the values of enum naming. */
#define NAMING_BY_RUNTIME NAMING_COUNT

struct resolver {
	struct files *files;
	struct copies *copies;
	struct images *images;

	/* The stack in hand. */
	VEC(struct stack_frame) frames;
	VEC(uint32_t) frame_files;
	struct image *image;
	struct profile *profile;
	int64_t now, sampled;
};

void resolver_add_stack(struct resolver *resolver, const __u64 *words, uint32_t count,
			enum stack_end end, struct profile *profile, struct resolved_stack *ret);
/* Whether a file that the stack passes through, or stops at, is being read. */
bool resolver_is_pending(struct resolver *resolver, const __u64 *words, uint32_t count);
void resolver_free(struct resolver *resolver);
