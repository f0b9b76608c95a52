/* The collector's side of a language runtime. bpf/runtimes/runtime.h is BPF's side.
 *
 * A runtime is one file in daemon/runtimes/ that defines a `struct runtime`, listed in
 * daemon/runtimes/all.c. In order, it
 *
 *   recognises  a file, once, when the file is first seen;
 *   describes   to BPF each process that runs code in that file, until it exits or execs;
 *   names       the frames that its BPF step pushed, when a bucket ends. The process may be gone.
 *
 * recognise() runs in a sealed worker. describe() and receive() run in a job, one at a time for
 * each process, and only they may call runtime_read() and runtime_parse(). The others run on the
 * sampling loop. All but recognise() hold the collector's lock, so keep them short; while a job
 * waits in one of those two calls, it lets go of the lock, and any other call may run. Files and
 * memory are untrusted. */
#pragma once

#include <gelf.h>
#include <sys/types.h>

#include "bpf/runtimes/ids.h"
#include "bpf/unwind/records.h"
#include "bpf/unwind/stack.h"
#include "runtimes/homes.h"
#include "runtimes/named.h"
#include "targets/workers.h"

#define RUNTIME_NOTE_SIZE 256

struct runtime_file {
	const struct runtime *runtime; /* NULL for most files */
	void *data; /* the runtime's own: `file_size` bytes, with no pointers in them */
	/* What status shows beside each executable that runs it: which version it is, and if its
	 * frames cannot be shown, why and what would help. Any call may rewrite it. */
	char note[RUNTIME_NOTE_SIZE];
	bool failed; /* the last process that was tried could not be described */
	bool logged; /* that its frames cannot be shown */
};

struct runtime_process {
	pid_t pid;
	pid_t tid; /* the thread that was seen last; the first one may have exited */
	uint64_t image;
	uint64_t bias; /* added to an address in the file, gives that in the process */
	struct runtime_file *file;
	void *data; /* the runtime's own; NULL at first */
	struct script_homes homes;
	bool rejected; /* set it to have the description withdrawn, and describe() called anew */
	struct image *record; /* the collector's; NULL in tests */
};

struct stack_frame {
	enum word_tag tag;  /* WORD_NATIVE, WORD_JIT or WORD_RUNTIME */
	uint32_t file;	    /* for WORD_NATIVE, the collector's id of it */
	uint64_t value;	    /* the offset in a file, the address, or runtime_push()'s `head` */
	const __u64 *extra; /* the words that followed `head` */
	uint32_t extra_count;
	bool in_runtime_file; /* a native frame in the file that was recognised */
	bool is_root; /* the runtime knows that the stack starts here, whatever lies beyond */
	/* What it shows as: frames of the profile, outermost first. With a count of 0 it is left
	 * out. */
	struct named_offset named;
};

enum recognition {
	NOT_RECOGNISED,
	RECOGNISED,
	RECOGNISED_UNSUPPORTED, /* its frames stay native, and the note says why */
};

struct runtime {
	enum runtime_id id;
	const char *name; /* in lower case; a frame that it leaves unnamed is `[name]` */
	/* For a runtime whose frames outlast a cut: the native function that runs them. Else NULL.
	 */
	const char *loop;
	bool frames_beside_jit; /* such a runtime's generated code stands for none of its frames */
	size_t file_size; /* of a file's `data`, which is copied from the worker to the collector */

	/* Called for every new file, so turn most down cheaply. Unless it is NOT_RECOGNISED, adds
	 * the note for status; if it is RECOGNISED, fills in `data`. `elf` reads from `fd` on
	 * demand, and neither outlives the call. `path` is where some process sees it, and proves
	 * nothing. */
	enum recognition (*recognise)(Elf *elf, int fd, const char *path, void *data,
				      struct buf *note);

	/* Optional, for what can be walked from the file alone: called once for a RECOGNISED one.
	 * BPF uses these words in a process that is not yet described, so that it has frames from
	 * its first sample, however short its life. Returns false if they must not be
	 * used, since the layout has yet to be checked against a process. */
	bool (*describe_file)(struct runtime_file *file, uint64_t secret, void *words);
	size_t description_size; /* for script_process.h */
	struct sharing *sharing; /* which each such file joins, for that secret */

	/* Fills in the zeroed `words` of a runtime_description, and returns 0. With -EAGAIN, as
	 * while the runtime starts up, it is called again at a sample some 130 ms on. Any other
	 * error goes into the note, and is tried again after ten seconds. A process that has been
	 * idle for a minute is described anew, with its `data` as it was left. */
	int (*describe)(struct runtime_process *process, void *words, struct error *err);
	void (*forget_process)(struct runtime_process *process);

	/* Optional: takes what runtime_send() sent, moments later. */
	void (*receive)(struct runtime_process *process, const void *data, size_t size);

	/* Optional: sees each stack of a bucket, before it is named. What it finds missing, it can
	 * ask for with runtime_ask(), and the bucket waits for that. */
	void (*prepare)(struct runtime_process *process, const struct stack_frame *frames,
			size_t count);

	/* Sets `named` for a WORD_RUNTIME frame, which comes named as `[name]`. What it gives with
	 * NAMING_NAMED is used for those words in all of the process's stacks in the bucket. */
	void (*name_frame)(struct runtime_process *process, struct stack_frame *frame,
			   struct profile *profile);

	/* Sees a stack once all of its frames are named, leaf first, and may change any: to hide an
	 * interpreter's loop, say. Only for stacks with a JIT or runtime frame. If the stack is
	 * whole and starts in native code, its last frame has `is_root`. */
	void (*tidy_stack)(struct runtime_process *process, struct stack_frame *frames,
			   size_t count, struct profile *profile);

	/* Optional: the time to trim what it has cached for the process. */
	void (*end_bucket)(struct runtime_process *process);
};

/* Ends with NULL. */
extern const struct runtime *const all_runtimes[];

/* A release that is newer than the tests cover is read by the layout that it publishes, if that
 * holds in a running process. These give the two outcomes their words. `version` is as
 * "CPython 3.16.0", and `whose` as "Python's". The second returns the error. */
void runtime_note_checked(struct runtime_file *file, const char *version);
int runtime_fail_check(struct error *err, const char *version, const char *whose);

/* Reads a process's memory. Returns false unless all of it could be read. The pid may since have
 * come to mean another process or image, so check what is read. */
bool runtime_read(const struct runtime_process *process, uint64_t address, void *into, size_t size);

/* Fills in the process's `homes`. For describe(), in a runtime whose frames have paths. */
void runtime_find_homes(struct runtime_process *process);

/* Has a message handed to receive(), as if BPF had sent it. */
void runtime_ask(struct runtime_process *process, const void *data, size_t size);

/* Has a sealed worker run `parse`, and appends its reply. Returns false if that fails. */
bool runtime_parse(const struct runtime_process *process, worker_task *parse, struct cursor request,
		   struct buf *reply);

typedef void runtime_parsed(struct runtime_process *process, struct cursor request,
			    struct cursor reply);

/* For a file that the process names, such as its source. It returns at once. A job opens the file,
 * in the process's root and with its rights, and a worker runs `parse` on it. `done` is called only
 * if all of that succeeds. */
void runtime_parse_file(struct runtime_process *process, const char *path, worker_task *parse,
			struct cursor request, runtime_parsed *done);
