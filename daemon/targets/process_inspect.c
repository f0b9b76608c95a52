#include "targets/process_inspect.h"

#include "base/clock.h"
#include "languages/runtime_files.h"
#include "targets/process_files.h"

static void read_cgroup(struct process_table *table, struct process *process)
{
	AUTO_FREE char *path = NULL;

	{
		UNLOCKED;
		path = process_read_cgroup(&process->seen, table->hybrid);
	}
	process->wants_cgroup = false;
	process->member.image = NULL;
	process_set_cgroup(table, process, path);
}

static bool wants_naming(const struct process_table *table, const struct known_cgroup *cgroup)
{
	return cgroup->tries_left && cgroup->tried_in != table->bucket;
}

/* The first bucket's end brings a second try, and each later one another. */
static void name_cgroup(const struct process_table *table, struct known_cgroup *cgroup)
{
	AUTO(container) struct container found = {};
	struct container old;
	bool named;

	cgroup->tried_in = cgroup->tries ? table->bucket : 0;
	job_await_mount(0);
	{
		UNLOCKED;
		AUTO(host) struct host host = host_open();

		named = container_read(&host, &cgroup->place,
				       labels_get(&table->options->labels, "host"), &found);
	}
	if (!cgroup->tries_left)
		return;
	old = cgroup->container;
	cgroup->container = found;
	found = old;
	cgroup->tries++;
	cgroup->tries_left = named ? 0 : cgroup->tries_left - 1;
}

static void read_link(struct process_table *table, struct process *process)
{
	bool is_link;

	{
		UNLOCKED;
		is_link = process_named_by_link(&process->seen);
	}
	process->wants_link = false;
	process->goes_by_link = is_link;
	if (process->seen.exe_key)
		map_insert(&table->links, link_key(process), NULL)->value = is_link;
}

/* The system's service may be stopped, or may not have been sampled yet. */
static void look_for_unit(struct process_table *table, struct process *process)
{
	AUTO_FREE char *name = xstrdup(process->claim->name);
	bool exists;

	process->claim->needs_check = false;
	job_await_mount(0);
	{
		UNLOCKED;
		exists = system_has_unit(name);
	}
	if (exists)
		claim_release(
			claims_take(&table->claims, name, &(struct claimant){ .by_system = true }));
}

static bool wants_unit(const struct process *process)
{
	return process->claim && process->claim->needs_check;
}

static void read_environment(const struct process_table *table, struct process *process)
{
	const struct labels *variables = &table->options->labels_from_env;
	struct release_member *member = &process->member;
	AUTO(labels) struct labels found = {};
	const char *declared;
	bool readable;

	{
		UNLOCKED;
		readable = process_read_environment(process->seen.ids.pid, process->seen.start_time,
						    variables, &found);
	}
	labels_merge(&process->from_environment, &found);
	process->wants_environment = !readable && release_member_lives(member);
	declared = labels_get(&process->from_environment, "release");
	member->declared = *declared ? declared : NULL;
	member->maybe_declared =
		!readable && *labels_get(variables, "release") && !release_member_lives(member);
}

static void find_program(struct process_table *table, struct process *process)
{
	AUTO(opened_file) struct opened_file opened = { -1, .path = xstrdup(process->exe) };
	const struct mapped_file *file;

	process->wants_program = false;
	{
		UNLOCKED;
		if (!mapped_take(table->files->probe, process_open_executable(&process->seen),
				 &opened))
			return;
	}
	file = files_adopt(table->files, &opened);
	if (!file)
		return;
	process->program = process->program ?: file->entry.id;
	table->identified = 0;
	if (process->seen.exe_key)
		map_insert(&table->programs, process->seen.exe_key, NULL)->value = file->entry.id;
}

/* It is read at first sight, in case the process ends soon. One that lives on is read again, since
 * a program may change its folder or its title while it starts. */
static void read_code(struct process_table *table, struct process *process)
{
	struct release_member *member = &process->member;
	struct interpreter_process interpreter = {
		process->seen.ids, process->is_dotnet_host ? "dotnet" : member->program,
		member->start_time,
		clock_read(CLOCK_BOOTTIME) - member->start_time >= CODE_SETTLES_IN
	};
	uint64_t hash;

	process->wants_code = false;
	hash = program_code_hash(&table->code_hashes, &interpreter, &process->code_path);
	if (!interpreter_reloads(member->program)) {
		member->code = hash ?: member->code;
		member->code_unread = !interpreter.lasting;
	} else if (hash && hash != member->code) {
		releases_reload(member, hash);
	}
}

/* BPF cannot take a runtime's frames until its file has been read. */
static void find_runtimes(struct process_table *table, struct process *process)
{
	AUTO_FREE mapping_vec mappings = {};
	struct process_ids ids = process->seen.ids;

	process->wants_runtimes = false;
	{
		UNLOCKED;
		mapped_list(ids.pid, looks_like_runtime_file, &mappings);
	}
	vec_for_each(mapping, &mappings)
		files_adopt_mapping(table->files, ids, mapping);
}

/* A service's main process may be asleep, and so not seen, while a helper is busy. */
static void add_neighbours(struct job *job)
{
	struct process_table *table = job->context;
	AUTO_FREE struct process_sighting *seen = job->subject;
	AUTO_FREE char *cgroup = (char *)seen->cgroup_path;
	AUTO(arena) struct arena memory = {};
	AUTO_FREE pid_vec pids = {};

	{
		UNLOCKED;
		cgroup_read_pids(cgroup, seen->cgroup_id, &pids);
	}
	vec_for_each(pid, &pids) {
		struct process_sighting neighbour;

		if (map_find(&table->newest, *pid))
			continue;
		{
			UNLOCKED;
			if (!process_read_sighting(*pid, &memory, &neighbour))
				continue;
		}
		neighbour.key = hash_bytes(pid, sizeof(*pid), neighbour.start_time);
		neighbour.cgroup_path = cgroup;
		neighbour.ids.payer = seen->ids.payer;
		neighbour.owner = seen->owner;
		if (!map_find(&table->newest, *pid) && !map_find(&table->processes, neighbour.key))
			process_inspect(table, process_add(table, &neighbour));
	}
}

static void finish(struct process_table *table, struct process *process)
{
	struct process_sighting *seen;

	/* With --pid, its neighbours may be outside what the daemon was asked to read. */
	if (!process_settle(table, process) || !process->cgroup->place_hash ||
	    table->options->pids.count > 0 || !process->seen.cgroup_path ||
	    !process->seen.cgroup_id)
		return;
	seen = xmalloc(sizeof(*seen));
	*seen = (struct process_sighting){ .ids = process->seen.ids,
					   .owner = process->seen.owner,
					   .cgroup_id = process->seen.cgroup_id,
					   .cgroup_path = xstrdup(process->seen.cgroup_path) };
	jobs_add(table->files->jobs, &(struct job){ add_neighbours, .context = table, seen,
						    .lane = LANE_PROCESS, process->seen.ids });
}

static void inspect(struct job *job)
{
	struct process_table *table = job->context;
	struct process *process = job->subject;

	if (process->wants_cgroup)
		read_cgroup(table, process);
	if (wants_naming(table, process->cgroup))
		name_cgroup(table, process->cgroup);
	if (process->wants_link)
		read_link(table, process);

	/* Nothing more is read of a process that a rule leaves out. */
	process_choose_service(table, process);
	if (wants_unit(process))
		look_for_unit(table, process);
	if (process->service && process->wants_environment)
		read_environment(table, process);
	if (process->service && process->wants_program)
		find_program(table, process);
	if (process->service && process->wants_code)
		read_code(table, process);
	if (process->service && process->wants_runtimes)
		find_runtimes(table, process);
	process->has_job = false;
	process_choose_service(table, process);
	/* The job may have found it within exec, with no environment yet. */
	if (process->was_seen_in_job && process->wants_environment)
		process_inspect(table, process);
	else
		finish(table, process);
}

void process_inspect(struct process_table *table, struct process *process)
{
	process->was_seen_in_job = process->has_job;
	if (process->has_job)
		return;
	process->has_job =
		process->wants_cgroup || wants_naming(table, process->cgroup) ||
		process->wants_link || wants_unit(process) ||
		(process->service && (process->wants_environment || process->wants_program ||
				      process->wants_code || process->wants_runtimes));
	if (process->has_job)
		jobs_add(table->files->jobs,
			 &(struct job){ inspect, .context = table, process, .lane = LANE_PROCESS,
					process->seen.ids });
	else
		finish(table, process);
}
