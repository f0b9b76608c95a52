/* Whose code a frame is: the service's own, a library's, its runtime's or the kernel's.
 *
 * It is guessed when a profile is read, from each frame's file, module and name, so nothing of it
 * is stored and it holds for imports too. Each language's rules are in its file in this folder. */
#pragma once

#include "profile/profile.h"

/* From the layer that says least about what a service is doing to the one that says most.
 * web/model/layers.js has the same order. */
enum layer {
	LAYER_UNKNOWN,
	LAYER_LABEL,
	LAYER_SCHEDULER,
	LAYER_KERNEL,
	LAYER_MARK,	   /* no function: [truncated], [unknown] */
	LAYER_INTERPRETER, /* the inside of CPython, V8 or HotSpot */
	LAYER_RUNTIME,	   /* libc, and the standard library of a compiled language */
	LAYER_LIBRARY,	   /* another's native code */
	LAYER_TASK,	   /* stands for what a runtime is doing beneath it: [GC] */
	LAYER_STANDARD,	   /* the standard library of an interpreted language */
	LAYER_PACKAGE,	   /* another's code in an interpreted language */
	LAYER_OWN,
};

/* What profile_guess_layers() or a rule has set; otherwise a guess from this frame alone. */
enum layer frame_layer(const struct frame *frame);

/* Sets the layer of every frame. It also looks at what calls them. */
void profile_guess_layers(struct profile *profile);

/* Overrules the guess. Only functions that run outside the kernel change. */
void frame_set_own(struct frame *frame, bool own);

/* For each node, the node of the frame that answers for its stack: the deepest of the highest
 * layer. That is the deepest frame of own code, if the stack has any. It passes over the frames
 * that are `hidden`, which may be NULL. The caller frees the array.
 */
ALLOCATES uint32_t *profile_answerers(const struct profile *profile, const bool *hidden);

/* Whether it is a frame of an interpreted or JIT-compiled language, or a mark such as [GC]. */
bool frame_is_interpreted(const struct frame *frame);
bool profile_is_interpreted(const struct profile *profile);

/* Whether its runtime compiles it anew in each process, inlining by the traffic that it meets, as
 * HotSpot, V8 and .NET do. */
bool frame_is_optimised_as_it_runs(const struct frame *frame);

/* Whether it is native code that is not the service's own, which such a language runs on. */
bool frame_is_under_language(const struct frame *frame);

/* "label", "scheduler", "kernel" and so on. */
const char *layer_name(enum layer layer);

/* What users are told: "own", "library", "runtime" or "kernel". */
const char *layer_owner(enum layer layer);
