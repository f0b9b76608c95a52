/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What BPF and the collector tell each other about CRuby, and the offsets that 3.1 to 4.0 share. */
#pragma once

#include "bpf/runtimes/script_description.h"
#include "bpf/runtimes/script_function.h"

/* rb_execution_context_t, of which each fiber has one. Its frames grow down from the stack's end.
 */
#define RUBY_CONTEXT_STACK  0
#define RUBY_CONTEXT_WORDS  8
#define RUBY_CONTEXT_FRAME  16
#define RUBY_CONTEXT_THREAD 48
#define RUBY_THREAD_VM	    32
#define RUBY_DURING_GC	    0x20 /* in the flags of rb_objspace_t */

/* rb_control_frame_t. */
#define RUBY_FRAME_PC	       0
#define RUBY_FRAME_ISEQ	       16
#define RUBY_FRAME_ENVIRONMENT 32

/* The three words that end at a frame's `ep`. */
#define RUBY_ENVIRONMENT_METHOD 0
#define RUBY_ENVIRONMENT_OUTER	8
#define RUBY_ENVIRONMENT_FLAGS	16

#define RUBY_FRAME_TYPE	      0x7fff0001
#define RUBY_FRAME_OF_C	      0x55550001
#define RUBY_FRAME_OF_C_BLOCK 0x66660001
#define RUBY_FRAME_DUMMY      0x79990001
#define RUBY_FRAME_LOCAL      0x02 /* it has no outer environment */
#define RUBY_FRAME_FINISH     0x20 /* the outermost frame of one call of vm_exec() */
#define RUBY_FRAME_DEFINED    0x40 /* a block that define_method has made a method */

/* Internal objects. Special variables such as $~ take a method entry's place, and point to it. */
#define RUBY_IMEMO_TYPE(flags) ((flags) >> 12 & 15)
#define RUBY_IMEMO_VARIABLES   2
#define RUBY_IMEMO_METHOD      6
#define RUBY_VARIABLES_METHOD  8
#define RUBY_METHOD_DEFINITION 16
#define RUBY_METHOD_NAME       24
#define RUBY_METHOD_OWNER      32

/* An instruction sequence, and its rb_iseq_constant_body. */
#define RUBY_ISEQ_BODY	     16
#define RUBY_BODY_SIZE	     4
#define RUBY_BODY_CODE	     8
#define RUBY_BODY_PATH	     64
#define RUBY_BODY_BASE_LABEL 72
#define RUBY_BODY_LABEL	     80
#define RUBY_BODY_LINE	     88
#define RUBY_BODY_READ	     152

/* From a body's `insns_info`. */
#define RUBY_LINES_ENTRIES 0
#define RUBY_LINES_COUNT   16
#define RUBY_LINES_RANKS   24
#define RUBY_LINE_SIZE	   12

struct ruby_description {
	struct script_description script;
	__u32 frame_size;
	__u32 body_lines;
	__u32 vm_heap, heap_flags; /* 0 if they are not known */
};

/* Where the collector can read a function's names. Its id is a hash of the rest, and of the
 * process.
 */
struct ruby_function {
	__u64 id;
	__u64 body, label, path, line; /* all 0 for a C function */
	__u64 owner, name, definition; /* all 0 outside any method */
	__u64 is_defined;	       /* by define_method */
};

/* A frame's head is as script_head() makes it. The lowest bit of the id is RUBY_ENDS_RUN. */
#define RUBY_ENDS_RUN 1ULL

/* These ids are no function's. The last two come before the frames, and are not shown as such. */
enum ruby_mark {
	RUBY_UNREAD = 0,
	RUBY_COLLECTING = 2, /* some thread is collecting garbage */
	RUBY_ASLEEP = 4,     /* the thread is in a wait that Ruby can interrupt, unlike the GVL's */
};

static inline __u64 ruby_id(__u64 hash)
{
	return script_id(hash | 1ULL << 63) & ~RUBY_ENDS_RUN;
}
