/* The `await` kind: finds the processes that have tasks, and says when to look at each.
 *
 * A bucket is cut into *stretches*. One look is taken at a random moment in each, and stands for
 * all of it. So totals are right on average, whatever rhythm a program has. A process's stretches
 * are as short as its share of the CPU allows.
 *
 * For the sampling loop: each call takes the lock itself, and does nothing if `tasks` is NULL.
 * Times are on the monotonic clock. */
#pragma once

#include "bpf/labels/keys.h"
#include "collect/ledger.h"
#include "collect/schedule.h"

struct tasks;

/* The sources and the keys outlive the result, which is never freed: a job may be stuck in it. */
struct tasks *tasks_new(struct name_sources *sources, const struct label_keys *label_keys);

/* Call when the process table is told of a process. It needs no lock. */
void tasks_note_process(struct tasks *tasks, uint64_t key);

/* When tasks_run() is next needed; INT64_MAX for never. */
int64_t tasks_deadline(const struct tasks *tasks);
void tasks_run(struct tasks *tasks);

/* Call as each bucket opens. */
void tasks_begin_bucket(struct tasks *tasks, const struct schedule *schedule);

/* Adds what the looks have found to the open bucket, which must have all of BPF's samples. */
void tasks_end_bucket(struct tasks *tasks, struct ledger *ledger);

/* Writes members of status's "await" into the object that the caller has opened, with the lock. */
void tasks_status(const struct tasks *tasks, struct json_writer *json);
