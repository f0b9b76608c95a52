#include "targets/process.h"

#include <bpf/bpf.h>
#include <stdio.h>

#include "base/text.h"
#include "targets/process_files.h"
#include "targets/process_inspect.h"
#include "targets/process_names.h"
#include "targets/rules.h"

#define MAX_CACHED   4096
#define IDLE_BUCKETS 2

/* A process that is younger at a bucket's end is more likely passing through than staying. */
#define PID_LABEL_AGE (250 * MILLISECOND)

int process_table_new(const struct collector_options *options, struct files *files,
		      int sent_processes, struct process_table **ret, struct error *err)
{
	AUTO(process_table) struct process_table *table = xcalloc(1, sizeof(*table));

	table->options = options;
	table->files = files;
	table->sent_processes = sent_processes;
	table->releases = releases_new();
	table->bucket = 1;
	table->hybrid = cgroups_are_hybrid();
	uname(&table->system);
	if (rules_new(options->rules.items, options->rules.count, &table->rules, err) < 0)
		return error_code(err->code);
	*ret = MOVE(table);
	return 0;
}

void process_table_note(struct process_table *table, const struct process_sighting *sighting)
{
	struct process *process = map_pointer(&table->processes, sighting->key);

	if (!process) {
		process_inspect(table, process_add(table, sighting));
		return;
	}
	process->used_in = table->bucket;
	process->retired_in = 0;
	process_inspect(table, process);
}

/* Puts the parts in order. Only a whole path starts with a slash. */
static char *join_path(const struct path_parts *parts)
{
	AUTO(buf) struct buf path = {};
	size_t end = MIN(parts->size, sizeof(parts->text));

	while (end > 0) {
		const char *before = memrchr(parts->text, '\0', end - 1);
		size_t start = before ? before + 1 - parts->text : 0;

		if (parts->whole || path.size)
			buf_add_char(&path, '/');
		buf_add(&path, parts->text + start, end - 1 - start);
		end = start;
	}
	if (parts->whole && !path.size)
		buf_add_char(&path, '/');
	return buf_take(&path);
}

void process_table_note_record(struct process_table *table, const struct sighting_record *record)
{
	AUTO_FREE char *comm = xstrndup(record->comm, strnlen(record->comm, TASK_NAME_SIZE - 1));
	AUTO_FREE char *exe = join_path(&record->executable.path);
	AUTO_FREE char *cgroup = join_path(&record->cgroup);
	const struct process_sighting sighting = {
		.key = record->id,
		.ids = { record->pid, record->uid, record->gid, payer_of(record->user) },
		.founder = record->founder,
		.owner = record->founders_user,
		.kernel_thread = record->kernel_thread,
		.before_sampling = record->listed,
		.start_time = record->start_time,
		.cgroup_id = record->cgroup_id,
		.cgroup_path = record->cgroup.whole ? cgroup : NULL,
		.comm = comm,
		.exe_name = *exe ? path_base(exe) : NULL,
		.exe_path = record->executable.path.whole ? exe : NULL,
		.exe_key = record->executable.key,
		.exe_inode = record->executable.inode,
	};

	process_table_note(table, &sighting);
}

static struct process *find(const struct process_table *table, uint64_t key)
{
	return map_pointer(&table->processes, key);
}

bool process_table_use(struct process_table *table, uint64_t key)
{
	struct process *process = find(table, key);

	if (process)
		process->used_in = table->bucket;
	return process;
}

/* To the kernel, a program that was started as `ld.so PROGRAM` is the loader. */
static void replace_loader(struct process_table *table, struct process *process,
			   const struct mapped_file *program)
{
	releases_leave(&process->member);
	process_set_exe(process, program->path);
	process->is_loader = process->goes_by_link = false;
	process->program = program->entry.id;
	*process->member.build = '\0';
	process_recall_build(table, process);
	process_choose_service(table, process);
	process_settle(table, process);
}

void process_table_prepare(struct process_table *table, uint64_t key,
			   const struct mapped_file *program)
{
	struct process *process = find(table, key);

	if (process->is_loader && program)
		replace_loader(table, process, program);
	if (process->prepared_in == table->bucket)
		return;
	process->prepared_in = table->bucket;
	/* Its environment is of use only until it has been labelled without it. */
	process->wants_environment &= process->has_job || !process->aged_in;
	/* Its executable may be on a mount that had stalled. */
	process_recall_build(table, process);
	if (process->has_pid_label && process->aged_in && !process->seen.kernel_thread &&
	    !*process->member.build && !process->has_job)
		process->wants_program = true;
	process->wants_code |=
		process->member.code_unread && !process->has_job &&
		release_member_lives(&process->member) &&
		clock_read(CLOCK_BOOTTIME) - process->member.start_time >= CODE_SETTLES_IN;
	process->wants_code |= !process->has_job && interpreter_reloads(process->member.program);
	process_inspect(table, process);
}

/* Catches up with what was not known, or was otherwise, when the process was noted. */
static void refresh(struct process_table *table, struct process *process)
{
	struct release_member *member = &process->member;

	if (table->identified != table->files->identified) {
		table->identified = table->files->identified;
		map_for_each(entry, &table->processes)
			process_recall_build(table, entry->pointer);
	}
	if (process->cgroup_tries != process->cgroup->tries || claim_is_lost(process->claim))
		process_choose_service(table, process);
	process_settle(table, process);
	if (member->code_unread && !process->has_job)
		member->code_unread = release_member_lives(member);
	if (!process->has_pid_label && process->aged_in != table->bucket)
		process->has_pid_label =
			clock_read(CLOCK_BOOTTIME) - member->start_time > PID_LABEL_AGE &&
			release_member_lives(member);
	process->aged_in = table->bucket;
}

void process_table_single_out(struct process_table *table, uint64_t key)
{
	struct process *process = find(table, key);

	if (process)
		process->is_singled_out = true;
}

bool process_table_labels(struct process_table *table, uint64_t key, const char *thread,
			  struct labels *labels)
{
	struct process *process = find(table, key);
	char pid[16];

	refresh(table, process);
	if (!process->service)
		return false;
	snprintf(pid, sizeof(pid), "%d", process->member.pid);
	labels_merge(labels, &process->cgroup->container.labels);
	labels_set(labels, "pid", process->has_pid_label || process->is_singled_out ? pid : NULL);
	labels_set(labels, "release",
		   process->seen.kernel_thread ? table->system.release :
						 releases_find(table->releases, &process->member));
	process_name_labels(process->seen.exe_name ?: process->member.program, process->seen.comm,
			    thread, labels);
	labels_merge(labels, &table->options->labels);
	labels_merge(labels, &process->from_environment);
	labels_set(labels, "service", process->service);
	return true;
}

const char *process_table_executable(const struct process_table *table, uint64_t key)
{
	return find(table, key)->exe;
}

const char *process_table_comm(const struct process_table *table, uint64_t key)
{
	return find(table, key)->seen.comm;
}

struct process_ids process_table_lasting_ids(const struct process_table *table, uint64_t key)
{
	const struct process *process = find(table, key);

	return process->has_pid_label ? process->seen.ids : (struct process_ids){};
}

struct process_ids process_table_running(const struct process_table *table, uint64_t key,
					 struct mapped_file **program)
{
	const struct process *process = find(table, key);

	*program = process ? files_find(table->files, process->program) : NULL;
	if (!process || !process->service || process->seen.kernel_thread ||
	    !release_member_lives(&process->member))
		return (struct process_ids){};
	return process->seen.ids;
}

static bool forget_process(struct map_entry *entry, void *context)
{
	struct process_table *table = context;
	struct process *process = entry->pointer;

	if (map_pointer(&table->newest, process->member.pid) == process)
		map_remove(&table->newest, process->member.pid);
	releases_leave(&process->member);
	process->cgroup->users--;
	claim_release(process->claim);
	shares_charge(&table->records, process->seen.ids.payer, -1);
	labels_free(&process->from_environment);
	free((char *)process->seen.cgroup_path);
	free((char *)process->seen.comm);
	free((char *)process->seen.exe_name);
	free((char *)process->seen.exe_path);
	free(process->service);
	free(process->exe);
	free(process->code_path);
	free(process);
	return true;
}

/* BPF forgets it a bucket earlier, since the open bucket may have counted it before then. */
static bool forget_if_gone(struct map_entry *entry, void *context)
{
	const struct process_table *table = context;
	struct process *process = entry->pointer;
	bool lives;

	if (process->used_in == table->bucket || process->has_job)
		return false;
	lives = release_member_lives(&process->member);
	if (!lives)
		releases_leave(&process->member);
	/* No bucket uses one that is excluded, but BPF must leave it out for as long as it lives.
	 */
	if (lives && (table->bucket - process->used_in < IDLE_BUCKETS || !process->service))
		return false;
	if (process->retired_in <= process->used_in) {
		bpf_map_delete_elem(table->sent_processes, &entry->key);
		process->retired_in = table->bucket;
		return false;
	}
	return !lives && forget_process(entry, context);
}

static bool forget_unused_cgroup(struct map_entry *entry, UNUSED void *context)
{
	struct known_cgroup *cgroup = entry->pointer;

	if (cgroup->users > 0)
		return false;
	container_free(&cgroup->container);
	free(cgroup->path);
	free(cgroup);
	return true;
}

void process_table_end_bucket(struct process_table *table)
{
	map_remove_if(&table->processes, forget_if_gone, table);
	map_remove_if(&table->cgroups, forget_unused_cgroup, NULL);
	if (table->programs.count + table->links.count > MAX_CACHED) {
		map_free(&table->programs);
		map_free(&table->links);
	}
	claims_end_bucket(&table->claims);
	releases_end_bucket(table->releases);
	table->bucket++;
}

void process_table_announce(struct process_table *table, const char *service, const char *version,
			    int64_t since)
{
	releases_announce(table->releases, service, version, since);
}

void process_table_free(struct process_table *table)
{
	if (!table)
		return;
	map_remove_if(&table->processes, forget_process, table);
	map_remove_if(&table->cgroups, forget_unused_cgroup, NULL);
	map_free(&table->processes);
	map_free(&table->newest);
	map_free(&table->cgroups);
	map_free(&table->programs);
	map_free(&table->links);
	claims_free(&table->claims);
	releases_free(table->releases);
	rules_free(table->rules);
	free(table);
}

const char *process_table_service(struct process_table *table, uint64_t key)
{
	struct process *process = find(table, key);

	refresh(table, process);
	return process->service;
}
