/* Gives a release to a program whose executable is an interpreter, and so does not change with a
 * deploy. The release is a hash of the code that the interpreter was started on.
 *
 * Only names relative to the program's folder and the files' content go into it. So the same code
 * is the same release after a restart, in another folder, and on another host. */
#pragma once

#include "targets/jobs.h"

/* Whether an executable of this name runs other code, which program_code_hash() can find. */
bool is_interpreter(const char *program);

/* Whether it also takes up a deploy's code with no restart, so that its hash can change. */
bool interpreter_reloads(const char *program);

/* Remembers recent hashes, so that a storm of short scripts does not read their folder each time.
 * All zeroes is an empty one. */
struct code_hashes {
	struct known_code {
		uint64_t sources, hash;
		int64_t newest;	     /* the latest modification, on the wall clock */
		int64_t made, until; /* on the boot clock */
	} recent[16];
	size_t next;
};

struct interpreter_process {
	struct process_ids ids;
	const char *program;
	int64_t start_time; /* on the boot clock */
	bool lasting;	    /* it must not be given a hash that is older than itself */
};

/* Returns 0 if the process has gone, or runs no code from files. Otherwise it replaces `*path` by
 * where that code starts, which the caller frees. Call it in a job. */
uint64_t program_code_hash(struct code_hashes *hashes, const struct interpreter_process *process,
			   char **path);
