/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What BPF and the collector tell each other about PHP. */
#pragma once

#include "bpf/runtimes/script_description.h"

/* Offsets and sizes that are the same in every supported version. */
enum {
	PHP_FRAME_INSTRUCTION = 0, /* zend_execute_data */
	PHP_FRAME_FUNCTION = 24,
	PHP_FRAME_THIS = 32,
	PHP_FRAME_INFO = 40,
	PHP_FRAME_CALLER = 48,
	PHP_FRAME_SIZE = 56,

	PHP_FUNCTION_TYPE = 0, /* zend_function */
	PHP_FUNCTION_NAME = 8,
	PHP_FUNCTION_CLASS = 16,
	PHP_FUNCTION_COMMON = 24, /* as much as a function that is written in C has for certain */

	PHP_CLASS_NAME = 8,

	PHP_STRING_LENGTH = 16,
	PHP_STRING_TEXT = 24,

	PHP_INSTRUCTION_LINE = 24, /* zend_op */
	PHP_INSTRUCTION_SIZE = 32,

	PHP_RESOURCES_THREAD = 16, /* tsrm_tls_entry */

	PHP_GENERATOR_FRAME = 56,
	PHP_GENERATOR_DELEGATE = 152, /* node.parent: the generator that it yields from */
};

#define PHP_WRITTEN_IN_C 1	   /* ZEND_INTERNAL_FUNCTION */
#define PHP_CALL_TOP	 (1 << 17) /* C called this frame, so the loop returns with it */
#define PHP_IS_OBJECT	 8

/* The offsets that differ between versions. */
struct php_layout {
	__u32 current_frame;		     /* in executor_globals */
	__u32 function_count, function_code; /* `last` and `opcodes` */
	__u32 function_file;		     /* the first line follows it */
};

#define PHP_LOOP_PARTS 2 /* execute_ex(), and its cold part */
#define PHP_ENTRIES    3 /* the functions that call it */

struct php_description {
	struct script_description script;
	struct php_layout layout;
	struct file_range loop[PHP_LOOP_PARTS], entries[PHP_ENTRIES];
	__u64 loop_body; /* an offset in the loop at which its frame is complete */
	/* The address of executor_globals in the file. A thread-safe build has no such variable,
	 * and this is then one that holds their offset in each thread's resources. */
	__u64 globals;
	__u64 is_thread_safe;
};

/* In a script_function's `flags`. */
#define PHP_MAIN_SCRIPT 1 /* the top level of the script that was asked for */

/* A frame with no function has one of these in place of its line. */
enum php_mark {
	PHP_UNREADABLE,
	PHP_FIBER,
	PHP_REGEXP,
	PHP_LOOP_ENDS =
		4, /* a bit: one call of the loop runs the frames since the last such mark */
};
