/* Loads the BPF code of the less common runtimes only on a host that runs one.
 *
 * The verifier checks a runtime's code once in each program that walks stacks, and before Linux 6.8
 * it does so even if nothing can call that code. So the programs are built twice, and the build
 * that has those runtimes is loaded by a thread of its own when the first of their files is met.
 * The two builds share their maps. These functions are for the collector's loop. */
#pragma once

#include "collect/programs.h"

struct late_runtimes;

/* It is never freed, since its thread may be in the verifier when the process exits. */
MUST_CHECK int late_runtimes_new(struct programs *programs, const struct collector_options *options,
				 struct late_runtimes **ret, struct error *err);

/* An eventfd, which any thread may raise to have them loaded. */
int late_runtimes_fd(const struct late_runtimes *late);

/* Call when that is readable. Returns true if the programs have just been replaced. If they cannot
 * be, the old ones stay, and a warning is added. */
bool late_runtimes_advance(struct late_runtimes *late, warning_vec *warnings);

/* If they have been asked for, waits until that is done. */
void late_runtimes_await(struct late_runtimes *late, warning_vec *warnings);
