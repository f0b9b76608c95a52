/* The process that parses untrusted files for the collector. It has no privileges, and forks one
 * sandboxed worker for each file, so that a crash costs only that file's names, and the memory of
 * a large one goes back to the system. Threads may share it. */
#pragma once

#include "naming/extract.h"
#include "targets/identity.h"

#define HELPER_MAX_WANTED 8192

struct helper_job {
	struct extraction extraction;
	size_t max_bytes;	  /* of the table */
	struct build_id download; /* of a debug file to ask debuginfod for; "" for none */
};

struct helper;

/* Forks, so call it before starting any thread. */
MUST_CHECK int helper_start(char *const *debuginfod_urls, size_t count, struct helper **ret,
			    struct error *err);

/* Waits for the table. The descriptors stay the caller's. -E2BIG if the table is too large,
 * -ECHILD if the worker died, -ECANCELED after helper_cancel(). */
MUST_CHECK int helper_run(struct helper *helper, const struct helper_job *job, struct table **ret,
			  struct error *err);

/* A descriptor on which poll() reports a hang-up once the helper's process has died. */
int helper_lifeline(const struct helper *helper);

/* Ends every helper_run(), now and to come. */
void helper_cancel(struct helper *helper);

void helper_free(struct helper *helper);
DEFINE_AUTO(helper, helper_free);
