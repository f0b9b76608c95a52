#include "targets/process_record.h"

#include <bpf/bpf.h>
#include <stdio.h>

#include "base/text.h"
#include "bpf/shared.h"
#include "targets/rules.h"

#define MAX_INSPECTED 65536 /* processes; beyond a share, they have only what BPF says of them */
#define NAMING_TRIES  6	    /* the kubelet links a container's log only after it has started */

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
		/* The host's files do not name a user's own containers, whose ids prove nothing. */
		if ((*cgroup->place.container_id || *cgroup->place.pod_uid) &&
		    !cgroup->place.is_users)
			cgroup->tries_left = NAMING_TRIES;
		container_path_labels(&cgroup->place, &cgroup->container.labels);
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

/* Returns whether the process may have the name as it is. */
static bool claim_name(struct process_table *table, struct process *process, const char *name)
{
	const struct process_sighting *seen = &process->seen;
	bool by_system = seen->kernel_thread ||
			 (*labels_get(&process->cgroup->container.labels, "service") &&
			  !process->cgroup->place.is_delegated);
	const struct claimant claimant = { by_system ? 0 : seen->owner, seen->founder, by_system };

	claim_release(process->claim);
	process->claim = claims_take(&table->claims, name, &claimant);
	return process->claim || !claimant.owner;
}

/* Code from a volume, as in a stock image of Python, changes while the image stays. */
static void note_image(struct process *process)
{
	const struct container_image *image = &process->cgroup->container.image;

	process->member.image =
		container_image_holds(image, process->code_path ?: process->exe) ? image : NULL;
}

/* A rule comes first, then the environment, then --label, then the cgroup. */
void process_choose_service(struct process_table *table, struct process *process)
{
	const char *comm = process->seen.comm;
	const char *usual =
		process->seen.kernel_thread ?
			"kernel" :
			first_set(labels_get(&process->cgroup->container.labels, "service"),
				  process->goes_by_link ? comm : process->member.program);
	const char *given = first_set(labels_get(&process->from_environment, "service"),
				      labels_get(&table->options->labels, "service"));
	struct rule_subject subject = { process->exe, comm, process->cgroup->path,
					first_set(given, usual) };
	AUTO(buf) struct buf ruled = {};
	bool excluded = rules_apply(table->rules, &subject, &ruled) == RULE_EXCLUDE;

	given = first_set(buf_text(&ruled), given);
	free(process->service);
	if (excluded || *given) {
		claim_release(MOVE(process->claim));
		process->service = excluded ? NULL : xstrdup(given);
	} else {
		process->service = claim_name(table, process, usual) ?
					   xstrdup(usual) :
					   claims_qualify(usual, process->seen.owner);
	}
	process->cgroup_tries = process->cgroup->tries;
	note_image(process);
	process->member.names_service =
		process->service && (text_equal(process->service, process->member.program) ||
				     text_equal(process->service, comm));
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

void process_set_exe(struct process *process, const char *exe)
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
	if (seen->kernel_thread || !shares_room(&table->records, seen->ids.payer, MAX_INSPECTED))
		return;
	process->wants_cgroup = !seen->cgroup_path ||
				(table->hybrid && cgroup_place_is_vague(&process->cgroup->place));
	process->wants_link = !link && !text_equal(seen->comm, process->member.program);
	process->wants_program = !process->program;
	process->wants_code = process->member.code_unread = is_interpreter(process->member.program);
	process->wants_runtimes = seen->before_sampling;
	process->wants_environment = table->options->labels_from_env.pairs.count > 0;
	process->member.maybe_declared = *labels_get(&table->options->labels_from_env, "release");
}

/* Another process of the same executable may have been caught alive, before this one or after. */
void process_recall_build(const struct process_table *table, struct process *process)
{
	const struct mapped_file *file;

	if (*process->member.build)
		return;
	file = files_find(table->files, process->program ?: known_program(table, process));
	if (!file || !file->identified)
		return;
	snprintf(process->member.build, sizeof(process->member.build), "%.*s", RELEASE_ID_LENGTH,
		 file->identity.version.hex);
	process->is_dotnet_host = file->identity.is_dotnet_host;
	if (process->is_dotnet_host)
		process->wants_code = process->member.code_unread = true;
}

static void supersede(struct process *old, const struct process_sighting *next)
{
	old->member.superseded = true;

	old->member.launcher = old->seen.start_time == next->start_time && old->seen.exe_key &&
			       next->exe_key && old->seen.exe_key != next->exe_key;
}

struct process *process_add(struct process_table *table, const struct process_sighting *sighting)
{
	struct process *process = xcalloc(1, sizeof(*process));
	struct map_entry *newest = map_insert(&table->newest, sighting->ids.pid, NULL);
	struct process_sighting *seen = &process->seen;

	if (newest->pointer)
		supersede(newest->pointer, sighting);
	newest->pointer = process;
	map_insert(&table->processes, sighting->key, NULL)->pointer = process;
	shares_charge(&table->records, sighting->ids.payer, 1);
	*seen = *sighting;
	seen->cgroup_path = copy_text(sighting->cgroup_path);
	seen->comm = copy_text(sighting->comm);
	seen->exe_name = copy_text(sighting->exe_name);
	seen->exe_path = copy_text(sighting->exe_path);
	process->member.pid = seen->ids.pid;
	process->member.start_time = seen->start_time;
	process_set_exe(process, seen->kernel_thread ?
					 "" :
					 first_set(seen->exe_path ?: "",
						   first_set(seen->exe_name ?: "", seen->comm)));
	process->is_loader = is_dynamic_loader(process->member.program);
	process->has_pid_label =
		clock_read(CLOCK_BOOTTIME) - seen->start_time > table->options->bucket;
	process->used_in = table->bucket;
	process_set_cgroup(table, process, seen->kernel_thread ? "/" : seen->cgroup_path ?: "");
	list_wants(table, process);
	process_recall_build(table, process);
	process_choose_service(table, process);
	return process;
}
