/* The collector's side of user stacks. It owns the maps whose names start with "unwind_", learns
 * of files and processes from BPF, loads their tables in threads of its own, and turns the words
 * of a stack into nodes of a profile. Call it from one thread. */
#pragma once

#include "base/json_writer.h"
#include "bpf/unwind/stack.h"
#include "profile/profile.h"

#define UNWIND_DEFAULT_BUDGET MIB(16)

struct bpf_object;
struct symbols;
struct unwinder;

/* Call between opening and loading the object that includes bpf/user_stack.h, to size its maps.
 * `budget` is the bytes for tables, or 0 for the default. */
MUST_CHECK int unwinder_prepare(struct bpf_object *object, uint64_t budget, struct error *err);

/* Call once the object is loaded, with its program "unwind_probe", and before anything is attached.
 * The object and `symbols` must outlive the unwinder. */
MUST_CHECK int unwinder_new(struct bpf_object *object, struct symbols *symbols,
			    struct unwinder **ret, struct error *err);

/* Starts the threads, which inherit the privileges that the caller has left by then. */
MUST_CHECK int unwinder_start(struct unwinder *unwinder, struct error *err);

void unwinder_free(struct unwinder *unwinder);
DEFINE_AUTO(unwinder, unwinder_free);

/* Waits at most `timeout` nanoseconds for the files and stack copies that BPF has sent so far, and
 * for those files' symbols. Call it before resolving a bucket's stacks. */
void unwinder_wait(struct unwinder *unwinder, int64_t timeout);

/* Whether a stack will be more whole, or better named, once the work in hand is done. Call it after
 * an unwinder_wait() that began after the walk. */
bool unwinder_is_pending(struct unwinder *unwinder, const __u64 *words, uint32_t count);

struct resolved_stack {
	uint32_t node; /* the leaf; PROFILE_ROOT if there is no user stack */
	enum stack_end end;
	uint32_t frames, named;
	uint32_t naming, unnamed_file, cut_file, runtime_file; /* for unwinder_count() */
};

/* Adds a stack under the profile's root, or under [truncated] if it is not whole. Words keep their
 * meaning for a minute after the walk, and for a minute after each time that they are resolved. */
void unwinder_resolve(struct unwinder *unwinder, const __u64 *words, uint32_t count,
		      enum stack_end end, struct profile *profile, struct resolved_stack *ret);

/* Counts samples of a stack towards the quality that status shows for an executable's path. */
void unwinder_count(struct unwinder *unwinder, const char *executable,
		    const struct resolved_stack *stack, uint64_t samples);

/* Call after each bucket: forgets the files and processes that are no longer in use. */
void unwinder_end_bucket(struct unwinder *unwinder);

/* Writes status's "unwinding" and "executables" into the object that the caller has opened. */
void unwinder_status(struct unwinder *unwinder, struct json_writer *json);

/* NULL, or a sentence for status's warnings. */
const char *unwinder_warning(const struct unwinder *unwinder);
