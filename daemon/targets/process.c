#include "targets/process_record.h"

#include <bpf/bpf.h>
#include <stdio.h>

#include "base/text.h"
#include "targets/process_files.h"
#include "targets/process_names.h"
#include "targets/rules.h"

#define MAX_INSPECTED 65536 /* processes; beyond that, they have only what BPF says of them */
#define MAX_CACHED    4096
#define NAMING_TRIES  6 /* the kubelet links a container's log only after it has started */
#define IDLE_BUCKETS  2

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

void process_set_cgroup(struct process_table *table, struct process *process, const char *path)
{
	struct map_entry *entry = map_insert(&table->cgroups, hash_string(path, 0), NULL);
	struct known_cgroup *cgroup = entry->pointer;

	if (!cgroup) {
		entry->pointer = cgroup = xcalloc(1, sizeof(*cgroup));
		cgroup_parse(path, &cgroup->place);
		cgroup->place_hash =
			cgroup->place.length ? hash_bytes(path, cgroup->place.length, 0) : 0;
		cgroup->path = xstrdup(path);
		if (*cgroup->place.container_id || *cgroup->place.pod_uid)
			cgroup->tries_left = NAMING_TRIES;
		container_path_labels(&cgroup->place, &cgroup->labels);
	}
	cgroup->users++;
	if (process->cgroup)
		process->cgroup->users--;
	process->cgroup = cgroup;
}

static const char *first_set(const char *a, const char *b)
{
	return *a ? a : b;
}

/* A rule comes first, then the environment, then --label, then the cgroup. */
void process_choose_service(struct process_table *table, struct process *process)
{
	const char *comm = process->seen.comm;
	const char *usual =
		process->seen.kernel_thread ?
			"kernel" :
			first_set(labels_get(&process->cgroup->labels, "service"),
				  process->goes_by_link ? comm : process->member.program);
	struct rule_subject subject = {
		process->exe, comm, process->cgroup->path,
		first_set(labels_get(&process->from_environment, "service"),
			  first_set(labels_get(&table->options->labels, "service"), usual))
	};
	AUTO(buf) struct buf ruled = {};
	bool excluded = rules_apply(table->rules, &subject, &ruled) == RULE_EXCLUDE;

	free(process->service);
	process->service = excluded ? NULL : xstrdup(first_set(buf_text(&ruled), subject.service));
	process->cgroup_tries = process->cgroup->tries;
}

bool process_settle(struct process_table *table, struct process *process)
{
	const uint32_t excluded = PROCESS_EXCLUDED;

	if (process->service && !process->seen.kernel_thread)
		return releases_join(table->releases, &process->member, process->service,
				     process->cgroup->place_hash);
	releases_leave(&process->member);
	if (!process->service && !process->has_job)
		bpf_map_update_elem(table->sent_processes, &process->seen.key, &excluded, BPF_ANY);
	return false;
}

static char *copy_text(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

static void set_exe(struct process *process, const char *exe)
{
	free(process->exe);
	process->exe = xstrdup(exe);
	process->member.program = path_base(process->exe);
}

/* As ld-linux-x86-64.so.2, ld-musl-aarch64.so.1, ld-2.28.so and ld.so. */
static bool is_dynamic_loader(const char *name)
{
	return text_after(name, "ld.so") || (text_after(name, "ld-") && strstr(name, ".so"));
}

static uint32_t known_program(const struct process_table *table, const struct process *process)
{
	const struct map_entry *known = map_find(&table->programs, process->seen.exe_key);

	return known && files_find(table->files, known->value) ? known->value : 0;
}

static void list_wants(const struct process_table *table, struct process *process)
{
	const struct process_sighting *seen = &process->seen;
	const struct map_entry *link = map_find(&table->links, link_key(process));

	process->goes_by_link = link && link->value;
	process->program = known_program(table, process);
	if (seen->kernel_thread || table->processes.count > MAX_INSPECTED)
		return;
	process->wants_cgroup = !seen->cgroup_path ||
				(table->hybrid && cgroup_place_is_vague(&process->cgroup->place));
	process->wants_link = !link && !text_equal(seen->comm, process->member.program);
	process->wants_program = !process->program;
	process->wants_environment = table->options->labels_from_env.pairs.count > 0;
	process->member.maybe_declared = *labels_get(&table->options->labels_from_env, "release");
}

/* Another process of the same executable may have been caught alive, before this one or after. */
static void recall_build(const struct process_table *table, struct process *process)
{
	const struct mapped_file *file;

	if (*process->member.build)
		return;
	file = files_find(table->files, process->program ?: known_program(table, process));
	if (file && file->identified)
		snprintf(process->member.build, sizeof(process->member.build), "%.*s",
			 RELEASE_ID_LENGTH, file->identity.version.hex);
}

void process_add(struct process_table *table, const struct process_sighting *sighting)
{
	struct process *process = xcalloc(1, sizeof(*process));
	struct map_entry *newest = map_insert(&table->newest, sighting->ids.pid, NULL);
	struct process_sighting *seen = &process->seen;

	if (newest->pointer)
		((struct process *)newest->pointer)->member.superseded = true;
	newest->pointer = process;
	map_insert(&table->processes, sighting->key, NULL)->pointer = process;
	*seen = *sighting;
	seen->cgroup_path = copy_text(sighting->cgroup_path);
	seen->comm = copy_text(sighting->comm);
	seen->exe_name = copy_text(sighting->exe_name);
	seen->exe_path = copy_text(sighting->exe_path);
	process->member.pid = seen->ids.pid;
	process->member.start_time = seen->start_time;
	set_exe(process, seen->kernel_thread ?
				 "" :
				 first_set(seen->exe_path ?: "",
					   first_set(seen->exe_name ?: "", seen->comm)));
	process->is_loader = is_dynamic_loader(process->member.program);
	process->has_pid_label =
		clock_read(CLOCK_BOOTTIME) - seen->start_time > table->options->bucket;
	process->used_in = table->bucket;
	process_set_cgroup(table, process, seen->kernel_thread ? "/" : seen->cgroup_path ?: "");
	list_wants(table, process);
	recall_build(table, process);
	process_choose_service(table, process);
	process_inspect(table, process);
}

void process_table_note(struct process_table *table, const struct process_sighting *sighting)
{
	struct process *process = map_pointer(&table->processes, sighting->key);

	if (!process) {
		process_add(table, sighting);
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
		.ids = { record->pid, record->uid, record->gid },
		.kernel_thread = record->kernel_thread,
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
	set_exe(process, program->path);
	process->is_loader = process->goes_by_link = false;
	process->program = program->entry.id;
	*process->member.build = '\0';
	recall_build(table, process);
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
	recall_build(table, process);
	if (process->has_pid_label && process->aged_in && !process->seen.kernel_thread &&
	    !*process->member.build && !process->has_job)
		process->wants_program = true;
	process_inspect(table, process);
}

/* Catches up with what was not known, or was otherwise, when the process was noted. */
static void refresh(struct process_table *table, struct process *process)
{
	struct release_member *member = &process->member;

	if (table->identified != table->files->identified) {
		table->identified = table->files->identified;
		map_for_each(entry, &table->processes)
			recall_build(table, entry->pointer);
	}
	if (process->cgroup_tries != process->cgroup->tries)
		process_choose_service(table, process);
	process_settle(table, process);
	if (!process->has_pid_label && process->aged_in != table->bucket)
		process->has_pid_label =
			clock_read(CLOCK_BOOTTIME) - member->start_time > PID_LABEL_AGE &&
			release_member_lives(member);
	process->aged_in = table->bucket;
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
	labels_merge(labels, &process->cgroup->labels);
	labels_set(labels, "pid", process->has_pid_label ? pid : NULL);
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

static bool forget_process(struct map_entry *entry, void *context)
{
	struct process_table *table = context;
	struct process *process = entry->pointer;

	if (map_pointer(&table->newest, process->member.pid) == process)
		map_remove(&table->newest, process->member.pid);
	releases_leave(&process->member);
	process->cgroup->users--;
	labels_free(&process->from_environment);
	free((char *)process->seen.cgroup_path);
	free((char *)process->seen.comm);
	free((char *)process->seen.exe_name);
	free((char *)process->seen.exe_path);
	free(process->service);
	free(process->exe);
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
	labels_free(&cgroup->labels);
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
