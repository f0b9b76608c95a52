/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What BPF and the collector tell each other about Perl, and the offsets that 5.36 to 5.44 share.
 * tests/workloads/perl_layout.c gives each one's name in Perl's headers. */
#pragma once

#include "bpf/runtimes/script_description.h"
#include "bpf/runtimes/script_function.h"

#define PERL_INTERPRETER_STACK_TOP 0
#define PERL_INTERPRETER_OP	   8
#define PERL_INTERPRETER_STATEMENT 208
#define PERL_INTERPRETER_STACKS	   224

/* A stack of contexts. A callback, such as an overloaded operator, may start another. */
#define PERL_STACK_CONTEXTS 8
#define PERL_STACK_OUTER    16
#define PERL_STACK_TOP	    32

/* A context is a call, an eval, a loop or a block. Its first byte has its type and flags. */
#define PERL_CONTEXT_SIZE   104
#define PERL_CONTEXT_CALLER 16
#define PERL_CONTEXT_RETURN 48 /* 0 if native code made the call */
#define PERL_CONTEXT_SUB    72
#define PERL_TYPE_MASK	    15
#define PERL_TYPE_SORT	    0
#define PERL_TYPE_SUB	    9
#define PERL_TYPE_EVAL	    11
#define PERL_EVAL_IS_BLOCK  192
#define PERL_SUB_IS_FAKE    128 /* it stands for a block within a regular expression */

#define PERL_OP_FUNCTION    16
#define PERL_OP_TYPE	    32
#define PERL_OP_TYPE_MASK   511
#define PERL_STATEMENT_LINE 36
#define PERL_STATEMENT_FILE 48 /* a string, or without threads a glob that is named after it */

/* A value starts with the address of its body. */
#define PERL_VALUE_DATA		16
#define PERL_VALUE_IS_REFERENCE 2048
#define PERL_VALUE_GLOB		9
#define PERL_VALUE_SUB		13
#define PERL_SLOTS_SUB		16 /* in a glob's data */

#define PERL_SUB_PACKAGE	32
#define PERL_SUB_START		40
#define PERL_SUB_GLOB		56
#define PERL_SUB_FILE		64
#define PERL_SUB_FLAGS		92
#define PERL_SUB_IS_XS		8
#define PERL_SUB_IS_NAMED	32768 /* it has a name in place of a glob */
#define PERL_GLOB_NAME		32
#define PERL_GLOB_PACKAGE	40
#define PERL_PACKAGE_NAME	32
#define PERL_PACKAGE_NAME_COUNT 60 /* unless it is 0, the name is the first of an array */
#define PERL_PACKAGE_IS_NAMED	33554432

/* A name. A byte of flags follows its NUL. */
#define PERL_KEY_SIZE	 4
#define PERL_KEY_TEXT	 8
#define PERL_KEY_IS_UTF8 1

enum perl_home {
	PERL_IN_THREAD,	 /* `interpreter` is the place of a pointer in the thread's block */
	PERL_IN_GLOBALS, /* the addresses below are those of the variables themselves */
};

struct perl_description {
	struct script_description script;
	__u32 home;
	__u16 op_statement, op_call; /* OP_NEXTSTATE and OP_ENTERSUB */
	__u64 interpreter;
	__u64 stack_top, op, statement, stacks; /* from the interpreter, or in the file */
};

/* The flags of a script_function. */
enum perl_kind {
	PERL_SUB,
	PERL_XS,
	PERL_TOP_LEVEL, /* of a file, or of a string that eval runs */
};

/* A frame's head is as script_head() makes it. The id of its function lacks these two bits. */
#define PERL_ENDS_RUN 1ULL /* it is the outermost of one call of the interpreter's loop */
#define PERL_IS_XS    2ULL

/* These ids are no function's. */
#define PERL_UNREAD 0
#define PERL_HIDDEN 4

static inline __u64 perl_id(__u64 hash)
{
	return script_id(hash | 1ULL << 63) & ~(PERL_ENDS_RUN | PERL_IS_XS);
}
