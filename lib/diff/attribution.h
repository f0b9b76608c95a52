/* Decides which frames take part in a comparison, so that a finding names code that somebody can
 * change. A frame that is left out gives its cost to its caller. */
#pragma once

#include "profile/profile.h"

/* These stand for many frames, and are never a finding. */
#define FRAME_INTERPRETER "[interpreter]"
#define FRAME_TRACING	  "[tracing]"

enum attribution {
	KEPT,
	LEFT_OUT,
	AS_INTERPRETER, /* the first of an interpreter's frames, where no script has called it */
	AS_TRACING,	/* the first of a BPF hook's frames, such as those of this profiler */
};

/* For each node. The caller frees the array. */
ALLOCATES uint8_t *attribute_nodes(const struct profile *stacks, bool shows_interpreter);

/* Whether its time is the profiler's own doing, or time that it could not place. */
bool frame_is_profilers(const struct frame *frame);

bool frame_is_never_a_finding(const struct frame *frame);
