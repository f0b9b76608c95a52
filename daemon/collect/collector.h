/* The collector process: samples in the kernel, names what it saw, and sends buckets on.
 * It holds the capabilities, and touches neither the network nor the store. */
#pragma once

#include <sys/types.h>

#include "channel.h"
#include "profile/labels.h"

/* Applies to each process with a `field` (exe, comm, cgroup or service) that `pattern` matches. */
struct process_rule {
	char *field, *pattern;
	char *service; /* its new service label; NULL to leave the process out */
};

struct collector_options {
	int64_t frequency;
	int64_t bucket;
	bool no_offcpu;
	VEC(char *) cgroups;
	VEC(pid_t) pids;
	struct labels labels;	       /* put on all that is collected */
	struct labels labels_from_env; /* each label's value is a variable's name */
	VEC(struct process_rule) rules;
	VEC(char *) debug_dirs;		       /* searched as well as /usr/lib/debug */
	VEC(char *) debuginfod_urls;	       /* none unless the user asks */
	uint64_t unwind_budget, symbol_budget; /* bytes; 0 for the default */
};

/* Finds the usual mistakes at once: a bad scope, no privilege, no BTF, a locked kernel. */
MUST_CHECK int collector_precheck(const struct collector_options *options, struct error *err);

/* Whether this kernel and these privileges allow collecting; if not, what to change.
 * It loads the programs, but samples nothing. */
MUST_CHECK int collector_check(const struct collector_options *options, struct error *err);

/* Sends MESSAGE_READY once it samples, then a bucket and a status at each bucket's end.
 * On SIGTERM or SIGINT, which the caller has blocked, it sends the open bucket and returns 0.
 * It returns -EPIPE if the server goes. Call it after collector_precheck(), before any thread, and
 * exit afterwards. */
MUST_CHECK int collector_run(const struct collector_options *options, struct channel *server,
			     struct error *err);
