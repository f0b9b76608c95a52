/* Why a thread stalled, and the function that the stall goes by. */
#pragma once

#include "profile/profile.h"

/* Beside these, a cause is a value of the `wait` label. */
#define CAUSE_CPU	"cpu"
#define CAUSE_BLOCKED	"blocked"
#define CAUSE_THROTTLED "throttled"
#define CAUSE_PAUSE	"pause"

struct stall_cause {
	const char *name;
	const char *words; /* what the thread did, after "it" */
	/* It strikes a thread wherever that happens to be, so the stack says nothing of why. */
	bool strikes_anywhere;
	/* What another thread's stack is called, if one can explain it. May be NULL. */
	const char *other;
};

/* A cause that this release does not know counts as "other". */
const struct stall_cause *stall_cause_named(const char *name);

/* The node of the frame that a stack goes by: the deepest of the service's own code, or failing
 * that the deepest that is nearest to it. PROFILE_ROOT if the stack is empty. It sets the layers of
 * the frames that it looks at, since guessing one is slow. */
uint32_t stall_named_node(struct profile *stacks, uint32_t node);

/* Whether the stack shows that a runtime has stopped all its threads, as to collect garbage. */
bool stack_is_paused(const struct profile *stacks, uint32_t node);
