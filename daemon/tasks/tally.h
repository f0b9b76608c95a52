/* Adds up what the looks at one process have found, by stack, until the bucket ends. It also
 * watches how each stack's tasks come and go, which gives the margin of error and some signs. */
#pragma once

#include "base/clock.h"
#include "base/map.h"
#include "runtimes/task_reader.h"

struct task_tally;

/* Set `payer`, and leave the rest zero. */
struct task_tallies {
	uint32_t payer;
	int64_t began; /* when the first task was seen; as all times here, on the monotonic clock */
	struct map by_key;
	size_t bytes;
	uint64_t lost;	/* samples for whose stacks there was no room, in this bucket */
	int64_t looked; /* the time that this bucket's looks stand for */
};

/* Counts a task of the look in hand, which stands for `scale` tasks. NULL if there is no room. The
 * result is valid until the look ends. */
struct task_tally *task_tallies_add(struct task_tallies *tallies, const struct parked_task *task,
				    uint64_t scale);

/* Whether so few of the look's tasks had this stack that another draw might have missed them all.
 */
bool task_tally_is_unusual(const struct task_tally *tally);

/* The look stands for `span` nanoseconds, and `saw_all` if it drew every task. Returns whether any
 * task has moved since the last. */
bool task_tallies_end_look(struct task_tallies *tallies, int64_t span, bool saw_all, int64_t now);

/* The records are followed by their words. `labels` may be NULL. */
typedef void tally_visitor(void *context, const struct stack_record *stack,
			   const struct stack_record *labels, uint32_t signs,
			   struct sample_count count);

/* Visits each stack that the bucket has seen, and starts the next. Call it between looks or during
 * one. */
void task_tallies_end_bucket(struct task_tallies *tallies, int64_t now, tally_visitor *visit,
			     void *context);

void task_tallies_free(struct task_tallies *tallies);
