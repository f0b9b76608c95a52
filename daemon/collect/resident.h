/* Turns the pass over processes' memory into a bucket's rows of the kind `rss`.
 *
 * The rows must add up to memory that was really held, so a page that several processes share is
 * divided among them. forks.h does that for forked processes. Other processes that run the same
 * program are taken to share their files' pages, as far as they can. */
#pragma once

#include "collect/forks.h"
#include "collect/programs.h"
#include "naming/namer.h"
#include "profile/bucket.h"

/* Appends each process's memory, as it is now. */
MUST_CHECK int residents_list(struct programs *programs, struct pause pause, resident_list *list,
			      struct error *err);

/* Drops the processes that cannot be named, and all but one of those with the same memory. */
void residents_keep_covered(resident_list *residents, struct name_sources *sources);

/* As namer_prepare(). */
void residents_prepare(const resident_list *residents, struct name_sources *sources, int64_t time);

/* `namer` names stacks in `bucket`. */
void residents_fill_bucket(resident_list *residents, struct forks *forks, const struct namer *namer,
			   struct bucket *bucket);

/* Sets the labels that say what limits a process's memory. */
void label_memory_limit(const struct memory_use *memory, struct labels *labels);

uint64_t pages_to_bytes(uint64_t pages);
