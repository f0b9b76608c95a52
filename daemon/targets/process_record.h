/* The one record of each process, which process.c keeps and process_inspect.c fills in. */
#pragma once

#include <sys/utsname.h>

#include "targets/claims.h"
#include "targets/container.h"
#include "targets/files.h"
#include "targets/program_code.h"
#include "targets/release.h"
#include "targets/settings.h"
#include "targets/sighting.h"

/* By this age, an interpreter has found the code that it is going to run. */
#define CODE_SETTLES_IN SECOND

struct known_cgroup {
	char *path;
	struct cgroup_place place;
	uint64_t place_hash; /* of the unit or container; 0 with neither */
	struct container container;
	size_t users;
	unsigned int tries, tries_left;
	uint64_t tried_in; /* a bucket's number */
};

struct process {
	struct process_sighting seen; /* which owns its strings, and never changes */
	struct release_member member;
	char *exe;	  /* a path, or at least a name */
	char *code_path;  /* an interpreter's main script or jar; else NULL */
	uint32_t program; /* the id of that file; 0 until it is found */
	struct known_cgroup *cgroup;
	struct labels from_environment;

	char *service;		   /* NULL if a rule leaves it out */
	struct claim *claim;	   /* to that name; NULL if a setting gave it, or it is another's */
	unsigned int cgroup_tries; /* when the service was decided */
	bool goes_by_link, has_pid_label;
	bool is_singled_out; /* it has that label however young it is */
	bool is_loader; /* its executable is ld.so, and the program that this runs is not known */

	bool is_dotnet_host; /* its executable is an interpreter under the program's name */

	/* What a job is to find out. */
	bool has_job, wants_cgroup, wants_link, wants_program, wants_code, wants_runtimes;
	bool was_seen_in_job;	/* BPF told of it again while that job was under way */
	bool wants_environment; /* it is empty for a moment during an exec, so this may last */

	uint64_t used_in, aged_in, prepared_in; /* buckets' numbers */
	uint64_t retired_in; /* when BPF was told to send it anew; 0 if it was not */
};

struct process_table {
	const struct collector_options *options;
	struct files *files;
	int sent_processes;
	struct rules *rules;
	struct releases *releases;
	struct map processes; /* by key */
	struct map newest;    /* from a pid to its latest process */
	struct map cgroups;   /* by the path's hash */
	struct map programs;  /* from an exe_key to its file's id */
	struct map links;     /* from link_key() to whether that name is a link to the executable */
	struct claims claims;
	struct shares records;
	struct code_hashes code_hashes;
	uint64_t bucket;
	uint64_t identified; /* the files' count, when the builds were last copied from them */
	bool hybrid;
	struct utsname system;
};

static inline uint64_t link_key(const struct process *process)
{
	return hash_string(process->seen.comm, process->seen.exe_key);
}

/* Adds a process that is not yet known. */
struct process *process_add(struct process_table *table, const struct process_sighting *sighting);

void process_set_exe(struct process *process, const char *exe);

/* Takes its build id from its executable's record, if that has been read by now. */
void process_recall_build(const struct process_table *table, struct process *process);

void process_set_cgroup(struct process_table *table, struct process *process, const char *path);
void process_choose_service(struct process_table *table, struct process *process);

/* Puts it in its service's group, and has BPF leave it out if a rule says so. Returns whether it is
 * the first of its service in its unit or container. */
bool process_settle(struct process_table *table, struct process *process);
