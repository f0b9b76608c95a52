#include "targets/process.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "targets/container.h"
#include "targets/process_files.h"
#include "targets/process_names.h"
#include "targets/release.h"
#include "targets/rules.h"

#define MAX_PROCESSES 65536
#define MAX_BUILDS    4096
#define NAMING_TRIES  6 /* the kubelet links a container's log only after it has started */

/* A process that is younger at a bucket's end is more likely passing through than staying. */
#define PID_LABEL_AGE (250 * MILLISECOND)

struct cgroup {
	char *path;
	struct cgroup_place place;
	uint64_t place_hash; /* of the unit or container; 0 with neither */
	struct labels labels;
	size_t users;
	unsigned int tries, tries_left;
	uint64_t tried_in; /* a bucket's number */
};

struct process {
	struct release_member member;
	char *exe;
	uint64_t exe_key;
	char comm[PROCESS_NAME_SIZE];
	char link[PROCESS_NAME_SIZE]; /* that it was started by; "" for none */
	struct cgroup *cgroup;
	struct labels from_environment;

	char *service;		   /* NULL if a rule leaves it out */
	unsigned int cgroup_tries; /* when the service was decided */
	uint64_t used_in, aged_in;
	bool kernel_thread, has_pid_label;
	bool environment_missed; /* it is empty for a moment during an exec */
};

struct process_table {
	const struct collector_options *options;
	struct rules *rules;
	struct releases *releases;
	struct map processes; /* by key */
	struct map newest;    /* from a pid to its latest process */
	struct map cgroups;   /* by the path's hash */
	struct map builds;    /* from an exe_key to its short id */
	struct map links;     /* from an exe_key and a name to whether that is a link to it */
	uint64_t bucket;
	bool hybrid;
	struct utsname system;
};

int process_table_new(const struct collector_options *options, struct process_table **ret,
		      struct error *err)
{
	AUTO(process_table) struct process_table *table = xcalloc(1, sizeof(*table));

	table->options = options;
	table->releases = releases_new();
	table->bucket = 1;
	table->hybrid = cgroups_are_hybrid();
	uname(&table->system);
	if (rules_new(options->rules.items, options->rules.count, &table->rules, err) < 0)
		return error_code(err->code);
	*ret = MOVE(table);
	return 0;
}

static void name_cgroup(const struct process_table *table, struct cgroup *cgroup)
{
	if (cgroup->tries_left == 0)
		return;
	labels_free(&cgroup->labels);
	cgroup->tries++;
	cgroup->tries_left =
		container_labels("", &cgroup->place, &cgroup->labels) ? 0 : cgroup->tries_left - 1;
	cgroup->tried_in = cgroup->tries > 1 ? table->bucket : 0;
}

static struct cgroup *use_cgroup(struct process_table *table,
				 const struct process_sighting *sighting)
{
	AUTO_FREE char *path = sighting->kernel_thread ?
				       xstrdup("/") :
				       process_read_cgroup(sighting, table->hybrid);
	struct map_entry *entry = map_insert(&table->cgroups, hash_string(path, 0), NULL);
	struct cgroup *cgroup = entry->pointer;

	if (!cgroup) {
		entry->pointer = cgroup = xcalloc(1, sizeof(*cgroup));
		cgroup_parse(path, &cgroup->place);
		cgroup->place_hash =
			cgroup->place.length ? hash_bytes(path, cgroup->place.length, 0) : 0;
		cgroup->path = MOVE(path);
		cgroup->tries_left = NAMING_TRIES;
		name_cgroup(table, cgroup);
	}
	cgroup->users++;
	return cgroup;
}

/* Another process of the same executable may have been caught alive, before this one or after. */
static void recall_build(const struct process_table *table, struct process *process)
{
	const char *build = map_pointer(&table->builds, process->exe_key);

	if (build && !*process->member.build)
		snprintf(process->member.build, sizeof(process->member.build), "%s", build);
}

static void read_build(struct process_table *table, struct process *process,
		       const struct process_sighting *sighting)
{
	struct build_id version;

	recall_build(table, process);
	if (*process->member.build || !process_read_version(sighting, &version))
		return;
	memcpy(process->member.build, version.hex, RELEASE_ID_LENGTH);
	if (process->exe_key)
		map_insert(&table->builds, process->exe_key, NULL)->pointer =
			xstrdup(process->member.build);
}

static void read_link(struct process_table *table, struct process *process,
		      const struct process_sighting *sighting)
{
	struct map_entry *known;
	bool added;

	if (process->kernel_thread || text_equal(process->comm, process->member.program))
		return;
	known = map_insert(&table->links, hash_string(process->comm, process->exe_key), &added);
	if (added || !process->exe_key)
		known->value = process_named_by_link(sighting);
	if (known->value)
		memcpy(process->link, process->comm, sizeof(process->link));
}

static void read_environment(const struct process_table *table, struct process *process)
{
	const struct labels *variables = &table->options->labels_from_env;
	struct release_member *member = &process->member;
	const char *declared;
	bool readable;

	if (variables->pairs.count == 0)
		return;
	readable = process_read_environment(member->pid, member->start_time, variables,
					    &process->from_environment);
	process->environment_missed = !readable;
	declared = labels_get(&process->from_environment, "release");
	member->declared = *declared ? declared : NULL;
	member->maybe_declared =
		!readable && *labels_get(variables, "release") && !release_member_lives(member);
}

static const char *first_set(const char *a, const char *b)
{
	return *a ? a : b;
}

/* A rule comes first, then the environment, then --label, then the cgroup. */
static void choose_service(struct process_table *table, struct process *process)
{
	const char *usual = process->kernel_thread ?
				    "kernel" :
				    first_set(labels_get(&process->cgroup->labels, "service"),
					      first_set(process->link, process->member.program));
	struct rule_subject subject = {
		process->exe, process->comm, process->cgroup->path,
		first_set(labels_get(&process->from_environment, "service"),
			  first_set(labels_get(&table->options->labels, "service"), usual))
	};
	AUTO(buf) struct buf ruled = {};
	bool excluded = rules_apply(table->rules, &subject, &ruled) == RULE_EXCLUDE;

	free(process->service);
	process->service = excluded ? NULL : xstrdup(first_set(buf_text(&ruled), subject.service));
	process->cgroup_tries = process->cgroup->tries;
}

/* Returns whether it is the first of its service in its unit or container. */
static bool join_service(struct process_table *table, struct process *process)
{
	if (process->service && !process->kernel_thread)
		return releases_join(table->releases, &process->member, process->service,
				     process->cgroup->place_hash);
	releases_leave(&process->member);
	return false;
}

static struct process *add_process(struct process_table *table,
				   const struct process_sighting *sighting)
{
	struct process *process = xcalloc(1, sizeof(*process));
	struct map_entry *newest = map_insert(&table->newest, sighting->pid, NULL);
	const char *exe = first_set(sighting->exe_path ?: "",
				    first_set(sighting->exe_name ?: "", sighting->comm));

	if (newest->pointer)
		((struct process *)newest->pointer)->member.superseded = true;
	newest->pointer = process;
	map_insert(&table->processes, sighting->key, NULL)->pointer = process;
	process->exe = xstrdup(sighting->kernel_thread ? "" : exe);
	process->exe_key = sighting->exe_key;
	process->kernel_thread = sighting->kernel_thread;
	process->member = (struct release_member){ .pid = sighting->pid,
						   .start_time = sighting->start_time,
						   .program = path_base(process->exe) };
	process->has_pid_label =
		clock_read(CLOCK_BOOTTIME) - sighting->start_time > table->options->bucket;
	process->used_in = table->bucket;
	snprintf(process->comm, sizeof(process->comm), "%.15s", sighting->comm);
	process->cgroup = use_cgroup(table, sighting);
	read_link(table, process, sighting);

	/* Nothing more is read of a process that a rule leaves out. */
	choose_service(table, process);
	if (process->service && !process->kernel_thread) {
		read_environment(table, process);
		read_build(table, process, sighting);
	}
	if (process->from_environment.pairs.count > 0)
		choose_service(table, process);
	return process;
}

/* A service's main process may be asleep, and so not seen, while a helper is busy. */
static void add_neighbours(struct process_table *table, const struct process_sighting *seen)
{
	AUTO(arena) struct arena memory = {};
	AUTO_FREE pid_vec pids = {};

	/* With --pid, they may be outside what the daemon was asked to read. */
	if (table->options->pids.count > 0 || !seen->cgroup_path)
		return;
	cgroup_read_pids(seen->cgroup_path, seen->cgroup_id, &pids);
	vec_for_each(pid, &pids) {
		struct process_sighting neighbour;

		if (map_find(&table->newest, *pid) || !process_inspect(*pid, &memory, &neighbour))
			continue;
		neighbour.key = hash_bytes(pid, sizeof(*pid), neighbour.start_time);
		neighbour.cgroup_path = seen->cgroup_path;
		if (!process_table_knows(table, neighbour.key))
			join_service(table, add_process(table, &neighbour));
	}
}

static void retry_environment(struct process_table *table, struct process *process)
{
	if (!process->environment_missed || process->aged_in || process->member.superseded)
		return;
	read_environment(table, process);
	choose_service(table, process);
	join_service(table, process);
}

bool process_table_note(struct process_table *table, const struct process_sighting *sighting)
{
	struct process *process = map_pointer(&table->processes, sighting->key);

	if (!process && table->processes.count >= MAX_PROCESSES)
		return true;
	if (!process) {
		process = add_process(table, sighting);
		if (join_service(table, process) && process->cgroup->place_hash)
			add_neighbours(table, sighting);
	} else {
		retry_environment(table, process);
	}
	process->used_in = table->bucket;
	return process->service;
}

bool process_table_knows(const struct process_table *table, uint64_t key)
{
	return map_find(&table->processes, key);
}

/* Catches up with what was not known, or was otherwise, when the process was noted. */
static void refresh(struct process_table *table, struct process *process, const char *comm)
{
	struct release_member *member = &process->member;

	process->used_in = table->bucket;
	retry_environment(table, process);
	if (process->cgroup->tried_in != table->bucket)
		name_cgroup(table, process->cgroup);
	if (process->cgroup_tries != process->cgroup->tries || !text_equal(comm, process->comm)) {
		if (comm != process->comm)
			snprintf(process->comm, sizeof(process->comm), "%.15s", comm);
		choose_service(table, process);
		join_service(table, process);
	}
	recall_build(table, process);
	if (!process->has_pid_label && process->aged_in != table->bucket)
		process->has_pid_label =
			clock_read(CLOCK_BOOTTIME) - member->start_time > PID_LABEL_AGE &&
			release_member_lives(member);
	process->aged_in = table->bucket;
}

/* For a process that was never noted, only its name is known. */
static bool label_stranger(struct process_table *table, const char *comm, const char *thread,
			   struct labels *labels)
{
	struct cgroup nowhere = { .path = "" };
	struct process stranger = { .exe = (char *)comm,
				    .member.program = comm,
				    .cgroup = &nowhere };
	AUTO_FREE char *service = NULL;

	snprintf(stranger.comm, sizeof(stranger.comm), "%.15s", comm);
	choose_service(table, &stranger);
	service = stranger.service;
	process_name_labels(comm, comm, thread ?: comm, labels);
	labels_merge(labels, &table->options->labels);
	labels_set(labels, "service", service);
	return service;
}

bool process_table_labels(struct process_table *table, uint64_t key, const char *comm,
			  const char *thread, struct labels *labels)
{
	struct process *process = map_pointer(&table->processes, key);
	char pid[16];

	if (!process)
		return label_stranger(table, comm ?: thread ?: "", thread, labels);
	refresh(table, process, comm ?: process->comm);
	if (!process->service)
		return false;
	snprintf(pid, sizeof(pid), "%d", process->member.pid);
	labels_merge(labels, &process->cgroup->labels);
	labels_set(labels, "pid", process->has_pid_label ? pid : NULL);
	labels_set(labels, "release",
		   process->kernel_thread ? table->system.release :
					    releases_find(table->releases, &process->member));
	process_name_labels(process->member.program, process->comm, thread ?: process->comm,
			    labels);
	labels_merge(labels, &table->options->labels);
	labels_merge(labels, &process->from_environment);
	labels_set(labels, "service", process->service);
	return true;
}

const char *process_table_executable(const struct process_table *table, uint64_t key)
{
	const struct process *process = map_pointer(&table->processes, key);

	return process ? process->exe : "";
}

static bool forget_process(struct map_entry *entry, void *context)
{
	struct process_table *table = context;
	struct process *process = entry->pointer;

	if (map_pointer(&table->newest, process->member.pid) == process)
		map_remove(&table->newest, process->member.pid);
	releases_leave(&process->member);
	process->cgroup->users--;
	labels_free(&process->from_environment);
	free(process->service);
	free(process->exe);
	free(process);
	return true;
}

static bool forget_if_gone(struct map_entry *entry, void *context)
{
	const struct process_table *table = context;
	const struct process *process = entry->pointer;

	return process->used_in != table->bucket && !release_member_lives(&process->member) &&
	       forget_process(entry, context);
}

static bool forget_unused_cgroup(struct map_entry *entry, UNUSED void *context)
{
	struct cgroup *cgroup = entry->pointer;

	if (cgroup->users > 0)
		return false;
	labels_free(&cgroup->labels);
	free(cgroup->path);
	free(cgroup);
	return true;
}

static void forget_builds(struct process_table *table)
{
	map_for_each(entry, &table->builds)
		free(entry->pointer);
	map_free(&table->builds);
	map_free(&table->links);
}

void process_table_end_bucket(struct process_table *table)
{
	map_remove_if(&table->processes, forget_if_gone, table);
	map_remove_if(&table->cgroups, forget_unused_cgroup, NULL);
	if (table->builds.count + table->links.count > MAX_BUILDS)
		forget_builds(table);
	releases_end_bucket(table->releases);
	table->bucket++;
}

void process_table_announce(struct process_table *table, const char *service, const char *version,
			    int64_t since)
{
	releases_announce(table->releases, service, version, since);
}

size_t process_table_bytes(const struct process_table *table)
{
	const size_t strings = 128; /* about: a path, a service and a release */

	return table->processes.count * (sizeof(struct process) + strings) +
	       table->cgroups.count * (sizeof(struct cgroup) + 2 * strings) +
	       map_bytes(&table->processes) + map_bytes(&table->newest) +
	       map_bytes(&table->cgroups) + 3 * map_bytes(&table->builds);
}

void process_table_free(struct process_table *table)
{
	if (!table)
		return;
	map_remove_if(&table->processes, forget_process, table);
	map_remove_if(&table->cgroups, forget_unused_cgroup, NULL);
	forget_builds(table);
	map_free(&table->processes);
	map_free(&table->newest);
	map_free(&table->cgroups);
	releases_free(table->releases);
	rules_free(table->rules);
	free(table);
}
