/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What BPF and the collector tell each other about CPython. */
#pragma once

#include <linux/types.h>

/* How to tell which Python frames one call of the interpreter's loop is running. */
enum python_grouping {
	PYTHON_BY_LOOP, /* 3.9: one each, and only its address shows that a call is the loop's */
	PYTHON_ONE_A_CFRAME, /* 3.10: one each, and the loop has a CFrame on the C stack */
	PYTHON_BY_CFRAME,    /* 3.11: each CFrame points at the innermost of its own frames */
	PYTHON_BY_ENTRY, /* 3.12 and later: they end with an entry frame, which is on the C stack */
};

/* The format of a code object's table of lines. */
enum python_lines {
	PYTHON_LINES_BY_START,	  /* 3.9: pairs of how far on a line starts, and how far it moves */
	PYTHON_LINES_BY_LENGTH,	  /* 3.10: pairs of how long a line is, and how far it moves */
	PYTHON_LINES_BY_LOCATION, /* 3.11 and later: entries that have columns too */
};

#define PYTHON_CODE_UNIT 2 /* the bytes of an instruction */
/* A bytes object has its length where a string does, then its hash, and then its content. */
#define PYTHON_BYTES_HEAD 16

#define PYTHON_OWNED_BY_LOOP  3 /* the least `owner` of an entry frame */
#define PYTHON_REFERENCE_TAGS 3 /* the low bits of a _PyStackRef */

/* In a string's `state`. The width of its characters is a multiple of the first. */
#define PYTHON_TEXT_WIDTH_1 4
#define PYTHON_TEXT_COMPACT 32
#define PYTHON_TEXT_ASCII   64
/* They are this much higher in a free-threaded build from 3.14, where `interned` has a whole byte.
 */
#define PYTHON_TEXT_ATOMIC_SHIFT 6

/* Offsets of members. Those of threads, frames, code and strings are at most PYTHON_MAX_OFFSET. */
struct python_layout {
	__u32 grouping, lines;
	__u32 runtime_interpreters;
	__u32 interpreter_next, interpreter_threads;
	__u32 thread_next, thread_interpreter, thread_id;
	__u32 thread_frame; /* 0 if only the CFrame has it */
	__u32 thread_cframe, cframe_previous, cframe_frame;
	__u32 frame_previous, frame_code;
	__u32 frame_mark;	 /* `f_executing` in 3.9, and `owner` from 3.12 */
	__u32 frame_instruction; /* its index, or from 3.11 its address */
	__u32 frame_copy; /* free-threaded, from 3.14: which copy of the instructions it runs */
	__u32 code_name, code_file, code_line, code_lines;
	__u32 code_instructions; /* from 3.11; the word before it leads to their copies */
	__u32 text_length, text_state;
	__u32 text_ascii; /* where the characters start, */
	__u32 text_wide;  /* and how much further on if they are not ASCII */
};

#define PYTHON_MAX_OFFSET 248

struct python_range {
	__u64 start, size; /* in the file */
};

struct python_description {
	struct python_layout layout;
	__u32 thread_size, frame_size, code_size; /* as much of each as is read */
	__u32 text_shift;
	__u64 secret;		     /* so that no process can forge another's ids */
	struct python_range loop[2]; /* _PyEval_EvalFrameDefault, and its cold part */

	/* The address of _PyRuntime. A description of the file alone has 0 there, and gives it from
	 * where the file would start if all of it were mapped as `segment` is. */
	__u64 runtime;
	__u64 runtime_from_file;
	struct python_range segment;
};

#define PYTHON_TEXT_WORDS 30

struct python_text {
	__u32 size;  /* in bytes */
	__u32 width; /* of a character: 1 (Latin-1), 2 or 4 */
	__u64 words[PYTHON_TEXT_WORDS];
};

/* Its id is a hash of the rest. */
struct python_function {
	__u64 id;
	__u64 line;
	struct python_text name; /* its start, if it is long */
	struct python_text file; /* its end, if it is long */
};

/* A frame's head is its function's id over its place, which says what line is running. A place that
 * does not fit there is in the word that follows. */
#define PYTHON_ID_BITS	  44
#define PYTHON_PLACE_BITS 12
#define PYTHON_FAR	  ((1U << PYTHON_PLACE_BITS) - 1)

/* Never 0, which stands for a function that could not be read. */
static inline __u64 python_id(__u64 hash)
{
	return hash >> (64 - PYTHON_ID_BITS) ?: 1;
}

/* 1 for the function's first line, and 0 for none. */
static inline __u32 python_place(__s32 lines_after_first)
{
	return lines_after_first < 0 ? 0 : lines_after_first + 1U;
}

static inline __u64 python_head(__u64 id, __u32 place)
{
	return id << PYTHON_PLACE_BITS | (place < PYTHON_FAR ? place : PYTHON_FAR);
}

/* Where a code object's array of copies has the address of one. */
static inline __u64 python_copy_slot(__u64 copies, __u32 copy)
{
	return copies + 8 + 8ULL * copy;
}

/* How many bytes into its code a frame is, from the word at `frame_instruction` and the address of
 * the code's first instruction. It is negative in a frame that has yet to start. */
static inline __s32 python_offset(const struct python_layout *layout, __u64 instruction,
				  __u64 first)
{
	if (layout->lines == PYTHON_LINES_BY_LOCATION)
		return (__s32)(instruction - first);
	return (__s32)(instruction *
		       (layout->lines == PYTHON_LINES_BY_START ? 1 : PYTHON_CODE_UNIT));
}
