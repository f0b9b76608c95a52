/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What BPF and the collector tell each other about files, processes and stack copies. */
#pragma once

#include "arch/registers.h"
#include "bpf/shares.h"
#include "bpf/unwind/table.h"

#define UNWIND_MAX_FILES     8192
#define UNWIND_MAX_PROCESSES 4096
#define UNWIND_MAX_RUNTIMES  1024 /* files that have descriptions */

#define VDSO_KEY 1 /* which no file has */

enum file_state {
	FILE_REPORTED,	 /* the collector is at work on it */
	FILE_WANTED,	 /* to be reported by the next walk that meets it */
	FILE_READY,	 /* its table is in place */
	FILE_NO_ROOM,	 /* its table does not fit in the budget */
	FILE_UNREADABLE, /* it cannot be opened, or is corrupt */
	FILE_STALLED,	 /* its mount or its parser does not answer */
	FILE_NOT_ELF,	 /* so it holds generated code */
};

/* In "unwind_files", under a key that only BPF can compute. */
struct file_entry {
	__u32 id;
	__u16 state;
	__u16 runtime; /* enum runtime_id */
	struct table_place table;
	__u32 code_offset; /* of the page at which its first executable segment starts */
};

enum mapping_kind { MAPPING_NO_CODE, MAPPING_ANONYMOUS, MAPPING_FILE };

struct mapping {
	__u64 start, end;
	__u64 offset; /* of `start` in the file */
	__u32 kind;
	__u16 is_vdso;
	/* A file's code, in anonymous memory, whose offset rests on `file.code_offset`. */
	__u16 is_moved;
	struct file_entry file;
};

#define RUNTIME_DESCRIPTION_WORDS 127

/* In "unwind_processes", under a process image: a number that no other address space has had since
 * boot, so that it changes at fork and at exec. Only the collector writes it. */
struct runtime_description {
	__u32 runtime; /* enum runtime_id */
	__u32 unused;
	__u64 words[RUNTIME_DESCRIPTION_WORDS]; /* a struct of the runtime's own */
};

/* A file's own description is in that map too, for the processes that have none yet. */
static inline __u64 file_description_key(__u32 id)
{
	return 1ULL << 63 | id;
}

#define STAMPED_SLOTS 256

/* Who gives a file its content and its owner, beneath any overlay. */
enum file_server { SERVED_BY_KERNEL, SERVED_BY_ROOTS_FUSE, SERVED_BY_USERS_FUSE };

/* The one element of "unwind_control". */
struct unwind_control {
	__u32 copy_only; /* mappings cannot be looked up in this kernel */
	__u32 last_file_id;
	__u64 page_size; /* the kernel's */
	__u64 last_copy_id;
	__u64 copy_window, copies_spent; /* see copy.h */
	__u64 copies_refused;
	__u64 evictions;    /* of tables, which walks must then look up anew */
	__u64 newest_sweep; /* the session of the only sweep that may read memory */

	/* The program "unwind_probe" looks at an address of its caller's, or with none, at a file.
	 */
	struct {
		__u64 address;
		__u32 fd;
		__u32 server;	  /* enum file_server, for the file */
		__u64 key;	  /* of the file there; 0 for none */
		__u64 start, end; /* of the mapping, by the walk's own look-up */
	} probe;

	/* The images whose stacks get a stamp, each in the slot that its low bits pick. */
	__u64 stamped[STAMPED_SLOTS];

	/* Of "unwind_files". BPF adds to it, and the collector counts anew after each bucket. */
	struct shares files;
};

enum record_type {
	RECORD_FILE,
	RECORD_PROCESS,
	RECORD_MESSAGE,
	RECORD_PAGE,
	RECORD_MAPPING,
	RECORD_COPY,
};

/* Starts each record in "unwind_records". */
struct record_head {
	__u32 type;
	__u32 pid, tid; /* in the collector's namespace */
	__u32 uid, gid; /* with which the thread opens files */
	__u32 file;
	__u64 payer;
	__u64 image;
	__u64 copy;
};

#define RECORD_NAME_MAX 256
#define RECORD_PATH_MAX 1024

struct file_record {
	struct record_head head;
	__u64 key;
	__u64 start, end;
	__u64 length;
	/* For when the process has gone: the names along the path, last first, each with a NUL. */
	char names[RECORD_PATH_MAX + RECORD_NAME_MAX];
};

/* A process with no description runs generated code (no file), or code in a runtime's file. */
struct process_record {
	struct record_head head;
	__u64 address, offset;
};

#define RUNTIME_MESSAGE_MAX 512

struct message_record {
	struct record_head head;
	__u8 data[RUNTIME_MESSAGE_MAX];
};

/* A stack copy is its pages and the mappings that they may point into, and then a copy_record. */
#define COPY_MAX_PAGES 32

struct page_record {
	struct record_head head;
	__u64 address;
	__u64 words[USER_PAGE / 8];
};

struct mapping_record {
	struct record_head head;
	struct mapping mapping;
};

struct copy_record {
	struct record_head head;
	struct frame_registers regs;
	__u64 layout; /* a number that most changes to the mappings change */
};
