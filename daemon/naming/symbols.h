/* Turns (file, offset) into frames, with no need of a live process.
 *
 * A worker parses each file into a compact table; then its descriptor is closed. Tables share a
 * budget: the least recently used go first, and are read again when needed. No call waits for a
 * file. The caller locks. */
#pragma once

#include "base/json_writer.h"
#include "naming/settings.h"
#include "runtimes/named.h"
#include "targets/files.h"
#include "targets/workers.h"

struct symbols;

/* All three outlive the result. */
ALLOCATES struct symbols *symbols_new(const struct symbols_options *options, struct files *files,
				      struct worker_pool *workers);

/* Has the names of an identified file read, and takes the descriptor over, which may be -1. */
void symbols_add(struct symbols *symbols, struct mapped_file *file, int fd);

/* Gives up all that the file's record has from here. */
void symbols_forget(struct symbols *symbols, struct mapped_file *file);

/* Says that a bucket is about to need the file's names. If they were evicted, it adds a job. */
void symbols_prepare(struct symbols *symbols, struct mapped_file *file);

/* Adds the frames at `offset` to the profile. For a return address, pass the offset less one.
 * There is none for one of Go's wrappers.
 * With no name the frame is `libfoo.so.1+0x1a40`, or `[libfoo.so.1]` while there is no table. */
void symbols_name(struct symbols *symbols, struct mapped_file *file, uint64_t offset,
		  struct profile *profile, struct named_offset *ret);

/* Call after each bucket. Now and then it looks again for better symbols for files in use. */
void symbols_end_bucket(struct symbols *symbols);

/* For status: a cause in snake case, and a sentence on what to do. `file` may be NULL. */
const char *naming_cause(enum naming naming);
void symbols_remedy(const struct symbols *symbols, const struct mapped_file *file,
		    enum naming naming, struct buf *out);

/* Writes the members of status's "symbols" into the object that the caller has opened. */
void symbols_status(const struct symbols *symbols, struct json_writer *json);
