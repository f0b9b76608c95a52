/* Frames that are no function's, and say what a runtime is doing in the native frames below. */
#pragma once

#include "languages/language.h"
#include "runtimes/runtime.h"

#define FRAME_GC "[GC]"

/* Of its outermost function; "" for a frame that is left out. */
const char *stack_frame_name(const struct stack_frame *frame, const struct profile *profile);

/* Puts the mark just before the frame, on the root's side. */
void stack_frame_mark(struct stack_frame *frame, const char *mark, struct profile *profile);

/* Leaves out those of its functions whose names hold any of the parts, which end with NULL. */
void stack_frame_hide(struct stack_frame *frame, const char *const *parts,
		      const struct profile *profile);

/* The frame in which the runtime's own code waits on a condition variable, if it does. Else NULL.
 */
struct stack_frame *stack_condition_wait(struct stack_frame *frames, size_t count,
					 const struct profile *profile);

/* Whether the name holds any of the parts, which end with NULL. */
bool name_holds_any(const char *name, const char *const *parts);
