/* Turns (file, offset) into frames, with no need of a live process.
 *
 * A file is parsed in the background, in a helper process that has no privileges, into a compact
 * table; then its descriptor is closed. Tables share a budget: the least recently used go first,
 * and are read again when needed. No call waits for a file but symbols_wait(). Thread-safe. */
#pragma once

#include <sys/types.h>

#include "base/json_writer.h"
#include "profile/profile.h"
#include "targets/identity.h"

#define SYMBOLS_DEFAULT_BUDGET MIB(24)
#define SYMBOLS_MAX_FRAMES     32 /* for one offset: a function, and what is inlined there */

struct symbols_options {
	uint64_t budget; /* bytes; 0 for the default */
	char *const *debug_dirs;
	size_t debug_dir_count;
	char *const *debuginfod_urls;
	size_t debuginfod_url_count;
};

/* Whether an offset has a name; if not, why. */
enum naming {
	NAMING_NAMED,
	NAMING_STRIPPED,    /* no symbol table, and no debug file */
	NAMING_GAP,	    /* there are symbols, but none covers it */
	NAMING_PENDING,	    /* the file is still to be read */
	NAMING_UNREADABLE,  /* corrupt, or gone before it was read */
	NAMING_OVER_BUDGET, /* its table does not fit */
	NAMING_NO_JIT_MAP,  /* generated code that no perf map or jitdump covers */
	NAMING_COUNT,
};

struct symbols;
struct symbol_file;

/* The options' strings outlive the result.
 * Forks the helper, so call it early: before any thread, seccomp filter or large allocation.
 * Its own threads start with the first file, and so inherit the privileges left by then. */
MUST_CHECK int symbols_new(const struct symbols_options *options, struct symbols **ret,
			   struct error *err);
void symbols_free(struct symbols *symbols);
DEFINE_AUTO(symbols, symbols_free);

/* poll() reports a hang-up on this once the helper has died. No new file can be named then, and a
 * confined process cannot start another helper. */
int symbols_lifeline(const struct symbols *symbols);

/* Makes a file known, and gives a reference to it. The descriptor stays the caller's, who may close
 * it at once. `pid` is a process that maps it (or 0), and `path` is its name there, as /proc shows
 * it. Offer every distinct file, even of a known identity: it may have better symbols. */
struct symbol_file *symbols_add(struct symbols *symbols, int fd,
				const struct file_identity *identity, pid_t pid, const char *path);

/* The same for the vDSO, whose offsets count from the start of its mapping. NULL if it has none. */
struct symbol_file *symbols_add_vdso(struct symbols *symbols);

/* Gives a reference up. Accepts NULL. */
void symbols_drop(struct symbols *symbols, struct symbol_file *file);

/* Waits at most `timeout` nanoseconds for the first reading of new files. Call it before naming a
 * bucket, so that a process has names from its first sample. */
void symbols_wait(struct symbols *symbols, int64_t timeout);

/* Whether the file has no names yet, and is being read. Accepts NULL. */
bool symbols_are_pending(struct symbols *symbols, const struct symbol_file *file);

struct named_offset {
	enum naming naming;
	uint32_t count;			     /* at least 1 */
	uint32_t frames[SYMBOLS_MAX_FRAMES]; /* the function first, then inlined ones, inwards */
};

/* Adds the frames at `offset` to the profile. For a return address, pass the offset less one.
 * With no name the frame is `libfoo.so.1+0x1a40`, or `[libfoo.so.1]` while there is no table. */
void symbols_name(struct symbols *symbols, struct symbol_file *file, uint64_t offset,
		  struct profile *profile, struct named_offset *ret);

/* Call after each bucket. Now and then it looks again for better symbols for files in use. */
void symbols_end_bucket(struct symbols *symbols);

/* For status: a cause in snake case, and a sentence on what to do. `file` may be NULL. */
const char *naming_cause(enum naming naming);
void symbols_remedy(struct symbols *symbols, const struct symbol_file *file, enum naming naming,
		    struct buf *out);

/* Writes the members of status's "symbols" into the object that the caller has opened. */
void symbols_status(struct symbols *symbols, struct json_writer *json);
