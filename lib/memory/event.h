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
#define FACT_STATUS   "__status__"  /* with which it exited, if no signal ended it */
#define FACT_ADDRESS  "__address__" /* at which the processor faulted */
#define FACT_BRIEF    "__brief__"   /* it died too young for its samples to have a `pid` */

/* The cause, if the stack shows a runtime ending its process for an error. Otherwise NULL. */
const char *event_fatal_error(const struct profile *stacks, uint32_t node);

/* What happened to the process, after "it". NULL for a signal, or a cause that is not known. */
const char *event_cause_words(const char *cause);

/* The same for repeats of one event. `stacks` is NULL if where it happened makes no difference. */
uint64_t event_sort(const struct labels *labels, const char *cause, struct profile *stacks,
		    uint32_t node);
