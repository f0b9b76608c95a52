/* An event is a process's death by a crash, or by the OOM killer. It is kept as an episode. */
#pragma once

#include "profile/episode.h"

/* The types of those episodes. */
#define EVENT_CRASH    "crash"
#define EVENT_OOM_KILL "oom_kill"

/* An OOM kill's causes. A crash's is a signal's name, or one of a language's `fatal_errors`. */
#define CAUSE_CGROUP_LIMIT "cgroup_limit"
#define CAUSE_HOST_MEMORY  "host_memory"

/* What else is known of an event is kept among its labels, under these hidden names. */
#define FACT_RESIDENT "__resident__" /* in bytes */
#define FACT_SIGNAL   "__signal__"
#define FACT_STATUS   "__status__"   /* with which it exited, if no signal ended it */
#define FACT_ADDRESS  "__address__"  /* at which the processor faulted */
#define FACT_BAD_CALL "__bad_call__" /* the thread had called that address */
/* Of another process that sent the signal. A pid of 0 is one that cannot be seen. */
#define FACT_SENDER_PID "__sender_pid__"
#define FACT_SENDER	"__sender__"
#define FACT_SENDER_UID "__sender_uid__"

/* The cause, if the stack shows a runtime ending its process for an error. Otherwise NULL. */
const char *event_fatal_error(const struct profile *stacks, uint32_t node);

/* What happened to the process, after "it". NULL for a signal, or a cause that is not known. */
const char *event_cause_words(const char *cause);

/* Whether the stack is within a handler of a signal. */
bool event_is_in_handler(const struct profile *stacks, uint32_t node);

/* The frame that an event goes by: the deepest of own code, outside any handler that reported the
 * failure. PROFILE_ROOT if the stack shows only how the process was ended, and not why. */
uint32_t event_named_node(const char *type, const struct labels *labels, struct profile *stacks,
			  uint32_t node);

/* The same for repeats of one event. */
uint64_t event_sort(const char *type, const struct labels *labels, const char *cause,
		    struct profile *stacks, uint32_t node);
