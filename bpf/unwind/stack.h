/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* A user stack, as BPF hands it to the collector. Equal words and an equal end are an equal stack,
 * in whichever process, so they are all that needs to be hashed and kept. */
#pragma once

#include <linux/types.h>

#define USER_STACK_WORDS 1024 /* a native frame takes one */

/* Why the walk stopped. */
enum stack_end {
	STACK_NONE,	    /* no user stack: a kernel thread, or a task within exec or exit */
	STACK_WHOLE,	    /* at the root */
	STACK_COPIED,	    /* the collector goes on, from a copy of the stack */
	STACK_TABLE_LATE,   /* at a file with no table yet, and no copy could be sent */
	STACK_TABLE_BUDGET, /* at a file whose table there is no room for */
	STACK_BAD_FILE,	    /* at a file that could not be opened or parsed */
	STACK_STALLED,	    /* at a file, or at memory, that does not answer */
	STACK_TOO_DEEP,
	STACK_NO_RULE,	   /* at code with neither a rule nor a frame pointer */
	STACK_UNREADABLE,  /* a rule led to memory that is not there */
	STACK_BAD_ADDRESS, /* a rule led to an address that is not code */
	STACK_RUNTIME,	   /* a runtime could not step its own frame */
	STACK_32_BIT,
	STACK_END_COUNT,
};

struct user_stack {
	__u32 count;
	__u32 end;		       /* enum stack_end */
	__u64 words[USER_STACK_WORDS]; /* leaf first */
};

/* Whether a later walk of the same unchanged stack would give no more than this one did. */
static inline int stack_end_is_final(__u32 end)
{
	return end != STACK_COPIED && end != STACK_TABLE_LATE && end != STACK_TABLE_BUDGET &&
	       end != STACK_STALLED;
}

/* The top four bits of a frame's first word. Code addresses are those of the instruction that is
 * running: for a caller, its return address less one. */
enum word_tag {
	WORD_NATIVE,  /* a file's id (28 bits), and an offset in it (32) */
	WORD_JIT,     /* an address in anonymous memory */
	WORD_PROCESS, /* no frame: the process image that the JIT and runtime frames belong to */
	WORD_COPY,    /* no frame: the id of the copy that holds the rest of the stack */
	WORD_RUNTIME, /* the number of words that follow (4 bits), and 56 bits for the runtime */
	WORD_RESUME,  /* no frame: the stack pointer in a copy from which the frames that follow go
			 on */
};

#define WORD_TAG_SHIFT	   60
#define FILE_ID_MASK	   0xfffffffU
#define RUNTIME_SIZE_SHIFT 56
#define RUNTIME_HEAD_MASK  ((1ULL << RUNTIME_SIZE_SHIFT) - 1)

/* Where a JIT's own files name its code, an address means what it did at the time. The value of
 * WORD_PROCESS then has a stamp above the image: a set bit, and the low bits of the clock's tick.
 */
#define PROCESS_IMAGE_BITS 48
#define PROCESS_IMAGE_MASK ((1ULL << PROCESS_IMAGE_BITS) - 1)
#define STAMP_SHIFT	   27 /* about seven a second */
#define STAMP_TICKS	   2048

static inline __u32 stamp_make(__u64 time)
{
	return STAMP_TICKS | (time >> STAMP_SHIFT) % STAMP_TICKS;
}

/* The end of the last tick up to `now` that has this stamp. */
static inline __u64 stamp_time(__u32 stamp, __u64 now)
{
	return (((now >> STAMP_SHIFT) - (stamp_make(now) - stamp) % STAMP_TICKS + 1)
		<< STAMP_SHIFT) -
	       1;
}

static inline __u64 word_make(enum word_tag tag, __u64 value)
{
	return (__u64)tag << WORD_TAG_SHIFT | value;
}

/* The first word of a runtime's frame, which `extra` words follow. */
static inline __u64 word_make_runtime(__u64 head, __u64 extra)
{
	return word_make(WORD_RUNTIME, extra << RUNTIME_SIZE_SHIFT | (head & RUNTIME_HEAD_MASK));
}

static inline enum word_tag word_tag(__u64 word)
{
	return word >> WORD_TAG_SHIFT;
}

static inline __u64 word_value(__u64 word)
{
	return word & ((1ULL << WORD_TAG_SHIFT) - 1);
}
