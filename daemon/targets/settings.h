/* What the user has chosen to profile, and how. */
#pragma once

#include <sys/types.h>

#include "bpf/labels/keys.h"
#include "profile/labels.h"

/* Applies to each process with a `field` (exe, comm, cgroup or service) that `pattern` matches. */
struct process_rule {
	char *field, *pattern;
	char *service; /* its new service label; NULL to leave the process out */
};

struct collector_options {
	int64_t frequency;
	int64_t bucket;
	bool no_offcpu, no_remote;
	bool preload_runtimes;
	VEC(char *) cgroups;
	VEC(pid_t) pids;
	struct labels labels;	       /* put on all that is collected */
	struct labels labels_from_env; /* each label's value is a variable's name */
	struct label_keys sample_labels;
	VEC(struct process_rule) rules;
	VEC(char *) debug_dirs;		       /* searched as well as /usr/lib/debug */
	VEC(char *) debuginfod_urls;	       /* none unless the user asks */
	uint64_t unwind_budget, symbol_budget; /* bytes; 0 for the default */
};
