/* Turns a stack's words into nodes of a profile. The caller locks. */
#pragma once

#include "naming/jit.h"
#include "naming/symbols.h"
#include "unwind/copies.h"

/* In resolved_stack's `naming`, beside the values of enum naming. */
#define NAMING_BY_RUNTIME NAMING_COUNT

struct resolved_stack {
	uint32_t node; /* the leaf; PROFILE_ROOT if there is no user stack */
	enum stack_end end;
	uint32_t frames, named;
	uint32_t naming, unnamed_file, cut_file, runtime_file; /* for quality_count() */
	bool has_perf_map; /* which has named some of its generated code */
};

/* Start with the first five set, and all else zero. */
struct resolver {
	struct files *files;
	struct copies *copies;
	struct images *images;
	struct symbols *symbols;
	struct jit_names *jit;

	/* What each native or runtime's frame is in the profile in hand: its naming, its count, and
	 * its frames.
	 */
	struct map named_words; /* to their places in that list */
	id_vec names;

	/* The stack in hand. */
	const char *service; /* of its process, or NULL; the caller sets it */
	VEC(struct stack_frame) frames;
	size_t copy_start, copy_end; /* the frames that come from a copy */
	struct image *image;
	struct profile *profile;
	int64_t now, sampled;
};

/* Call before adding stacks to another profile, and once names may have improved. */
void resolver_forget_names(struct resolver *resolver);

/* Adds a stack under the profile's root, or under [truncated] if it is not whole. Words keep their
 * meaning for WORDS_LIFETIME after the walk, and after each time that they are resolved. */
void resolver_add_stack(struct resolver *resolver, const __u64 *words, uint32_t count,
			enum stack_end end, struct profile *profile, struct resolved_stack *ret);

/* Adds the jobs that naming a stack from before `time` needs. `user` is a process that had it, or
 * has only a payer. Returns the id of a program's file in it, as against a library's, or 0. */
uint32_t resolver_prepare(struct resolver *resolver, const __u64 *words, uint32_t count,
			  struct process_ids user, int64_t time);
