/* How long the collector waits for profiled programs, and how long it remembers what it has seen.
 * Each of these depends on the one before it, so they are kept together. */
#pragma once

#include "base/clock.h"

/* A job that has waited this long for one answer from a mount or a process is stalled. */
#define STALL_AFTER SECOND

/* A worker that has not run for this long is killed, and so is one that has had a task this long.
 */
#define WORKER_PATIENCE (10 * STALL_AFTER)
#define WORKER_DEADLINE (15 * MINUTE)

/* How long a bucket may be held back for jobs that are slow, but not stalled. A late bucket is soon
 * forgotten, but a cut or nameless stack is stored for good. */
#define LONGEST_HOLD (2 * WORKER_PATIENCE)

/* How long a stack's words keep their meaning: more than the longest bucket or capture. Nothing is
 * forgotten while a bucket is held back. */
#define WORDS_LIFETIME (70 * SECOND)
