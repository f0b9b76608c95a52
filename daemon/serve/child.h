/* The collector's process, as the server sees it. */
#pragma once

#include "collect/collector.h"

struct child;

/* Forks. Call it before any thread starts and before any secret is read, with the stop signals
 * blocked. The child does nothing until child_release(), so that a server which cannot start is
 * the only one to say why. */
MUST_CHECK int child_fork(const struct collector_options *options, struct child **ret,
			  struct error *err);

/* Lives as long as the child. */
struct channel *child_channel(const struct child *child);

MUST_CHECK int child_release(struct child *child, struct error *err);

/* Asks it to send its open bucket and exit. */
void child_stop(struct child *child);

/* Waits for a child that has closed its channel. Returns its exit status, in which case it has
 * logged any failure itself, or an error if it was killed. One that a stalled mount keeps from
 * exiting is left behind, and gives 0. */
MUST_CHECK int child_wait(struct child *child, struct error *err);

void child_free(struct child *child);
DEFINE_AUTO(child, child_free);
