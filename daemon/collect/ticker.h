/* A cpu-clock perf event on each online CPU, which runs a BPF program at each tick.
 * Events are by CPU because those of a task never fire in a process shorter than their period. */
#pragma once

#include "base/error.h"

struct ticker;

/* Ticks begin at once. The program sees `cookie` as its attach cookie. This fails only if no CPU
 * ticks; ticker_refresh() tells of any that does not. */
MUST_CHECK int ticker_new(int program, int64_t period, uint64_t cookie, struct ticker **ret,
			  struct error *err);
void ticker_free(struct ticker *ticker);
DEFINE_AUTO(ticker, ticker_free);

/* Opens events on CPUs that have come online, or have been offline, since the last call.
 * If some CPU cannot have one, the others still get theirs, and the error names that CPU. */
MUST_CHECK int ticker_refresh(struct ticker *ticker, struct error *err);

/* Has the events run another program. A CPU for which that fails waits for the next refresh. */
void ticker_set_program(struct ticker *ticker, int program);

/* The last refresh's error, or NULL if every online CPU ticks. */
const char *ticker_warning(const struct ticker *ticker);

/* How many CPUs tick. */
size_t ticker_cpus(const struct ticker *ticker);

/* Whether events could be opened on some CPU. */
MUST_CHECK int ticker_check(struct error *err);

/* An event of the calling thread that counts nothing. While one exists, the kernel calls
 * __perf_event_task_sched_in() at every switch. Returns a descriptor. */
MUST_CHECK int ticker_open_dummy(struct error *err);
