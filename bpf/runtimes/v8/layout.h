/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What BPF and the collector tell each other about V8. */
#pragma once

#include <linux/types.h>

/* A word is a pointer to an object plus this, or else a small integer in its upper half. */
#define V8_OBJECT_TAG 1
#define V8_TAG_MASK   3

#define V8_FRAME_MARKER	  (-8)	/* from the frame pointer: a context, or twice a frame's type */
#define V8_FRAME_FUNCTION (-16) /* in a frame that has a context */

#define V8_FRAME_BYTECODES (-32) /* in an interpreted frame */
#define V8_FRAME_OFFSET	   (-40) /* in those, as of its last call */

#define V8_DEBUG_INFO_SCRIPT 24

#define V8_MAX_OFFSET 248 /* of a member that BPF reads */

/* Offsets of members, types of objects and types of frames. A build that lacks one has 0. */
struct v8_layout {
	__u32 map_type;
	__u32 function_shared;
	__u32 shared_script, shared_number;
	__u32 script_id;
	__u32 first_non_string, shared_type, script_type, debug_info_type;
	__u32 wasm_frame, regexp_frame;
};

struct v8_description {
	struct v8_layout layout;
	__u64 builtins_start, builtins_size; /* in the file */
	__u64 secret;			     /* so that no process can forge another's ids */
};

/* A frame is one of these, or a function's id. After that comes its site, if that is known. */
enum v8_frame {
	V8_UNREADABLE,
	V8_WASM,
	V8_REGEXP,
	V8_FIRST_ID,
};

/* In machine code, a site is an id with this bit set. In the interpreter, it is the distance from
 * the pointer to the function's bytecodes to the one that is running. */
#define V8_SITE_BIT   (1ULL << 63)
#define V8_SITE_ENTRY 1 /* in a prologue */
#define V8_MAX_SITE   0xffffff

/* A function that was on a stack just now. */
struct v8_sighting {
	__u64 isolate;
	__u64 function; /* its id */
	__u64 shared;	/* where its SharedFunctionInfo was */
	/* Where in its machine code it was: an id, or 0; the address; and the bytes on either side.
	 */
	__u64 site;
	__u64 address, is_return;
	__u64 code[2];
};

static inline __u64 v8_mix(__u64 hash, __u64 value)
{
	for (int round = 0; round < 2; round++) {
		hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 29;
		value = 0;
	}
	return hash;
}

#define V8_FUNCTION_BIT (1ULL << 55) /* set in the id of every function */

/* An isolate numbers its scripts, and a script its functions. No number is used twice, and they
 * stay as they are when the garbage collector moves the objects. */
static inline __u64 v8_function_id(__u64 isolate, __u32 script, __u32 number)
{
	return v8_mix(isolate, (__u64)script << 32 | number) >> 8 | V8_FUNCTION_BIT;
}
