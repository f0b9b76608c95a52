#include "collect/catalog.h"

#include <bpf/bpf.h>

#include "base/map.h"
#include "base/text.h"

#define BUCKETS_KEPT 2

struct known_process {
	struct process_sighting sighting; /* its strings are those below */
	char comm[TASK_NAME_SIZE + 1];
	char *exe_path, *cgroup_path;
	bool excluded;
	uint32_t last_used;
	uint32_t retired_at; /* when BPF was told to send it anew; 0 if it was not */
};

struct catalog {
	struct process_table *table;
	int sent_processes;
	struct map stacks, processes;
	size_t stack_bytes;
	uint32_t bucket;
};

struct catalog *catalog_new(struct process_table *table, int sent_processes)
{
	struct catalog *catalog = xcalloc(1, sizeof(*catalog));

	catalog->table = table;
	catalog->sent_processes = sent_processes;
	return catalog;
}

static void free_process(struct known_process *process)
{
	free(process->exe_path);
	free(process->cgroup_path);
	free(process);
}

void catalog_free(struct catalog *catalog)
{
	if (!catalog)
		return;
	map_for_each(entry, &catalog->stacks)
		free(entry->pointer);
	map_for_each(entry, &catalog->processes)
		free_process(entry->pointer);
	map_free(&catalog->stacks);
	map_free(&catalog->processes);
	free(catalog);
}

static size_t stack_size(size_t count)
{
	return sizeof(struct raw_stack) + count * sizeof(__u64);
}

const struct raw_stack *catalog_stack(struct catalog *catalog, uint64_t id)
{
	struct raw_stack *stack = map_pointer(&catalog->stacks, id);

	if (stack)
		stack->last_used = catalog->bucket;
	return stack;
}

void catalog_add_stack(struct catalog *catalog, const struct stack_record *record)
{
	size_t size = stack_size(record->count);
	struct raw_stack *stack;

	if (catalog_stack(catalog, record->id) ||
	    catalog->stack_bytes + size > CATALOG_MAX_STACK_BYTES)
		return;
	stack = xmalloc(size);
	*stack = (struct raw_stack){ catalog->bucket, record->count, record->end };
	memcpy(stack->words, record + 1, record->count * sizeof(__u64));
	map_insert(&catalog->stacks, record->id, NULL)->pointer = stack;
	catalog->stack_bytes += size;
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

static struct known_process *new_process(const struct sighting_record *record)
{
	struct known_process *process = xcalloc(1, sizeof(*process));

	memcpy(process->comm, record->comm, sizeof(record->comm));
	process->exe_path = join_path(&record->executable.path);
	process->cgroup_path = join_path(&record->cgroup);
	process->sighting = (struct process_sighting){
		.key = record->id,
		.pid = record->pid,
		.kernel_thread = record->kernel_thread,
		.start_time = record->start_time,
		.cgroup_id = record->cgroup_id,
		.cgroup_path = record->cgroup.whole ? process->cgroup_path : NULL,
		.comm = process->comm,
		.exe_name = *process->exe_path ? path_base(process->exe_path) : NULL,
		.exe_path = record->executable.path.whole ? process->exe_path : NULL,
		.exe_key = record->executable.key,
		.exe_inode = record->executable.inode,
	};
	return process;
}

void catalog_add_process(struct catalog *catalog, const struct sighting_record *record)
{
	struct map_entry *entry = map_insert(&catalog->processes, record->id, NULL);
	const uint32_t excluded = PROCESS_EXCLUDED;
	struct known_process *process;

	if (!entry->pointer)
		entry->pointer = new_process(record);
	process = entry->pointer;
	process->last_used = catalog->bucket;
	process->retired_at = 0;
	process->excluded = !process_table_note(catalog->table, &process->sighting);
	if (process->excluded)
		bpf_map_update_elem(catalog->sent_processes, &record->id, &excluded, BPF_ANY);
}

const struct process_sighting *catalog_process(struct catalog *catalog, uint64_t id)
{
	struct known_process *process = map_pointer(&catalog->processes, id);

	if (!process)
		return NULL;
	process->last_used = catalog->bucket;
	if (!process_table_knows(catalog->table, id))
		process_table_note(catalog->table, &process->sighting);
	return &process->sighting;
}

bool catalog_covers(struct catalog *catalog, const struct sample_key *key)
{
	bool user = !key->user_stack || catalog_stack(catalog, key->user_stack);
	bool kernel = !key->kernel_stack || catalog_stack(catalog, key->kernel_stack);

	return catalog_process(catalog, key->process) && user && kernel;
}

static bool forget_stack(struct map_entry *entry, void *context)
{
	struct raw_stack *stack = entry->pointer;
	struct catalog *catalog = context;

	if (catalog->bucket - stack->last_used < BUCKETS_KEPT)
		return false;
	catalog->stack_bytes -= stack_size(stack->count);
	free(stack);
	return true;
}

/* In two steps, since the open bucket may have counted it before BPF forgot it. */
static bool forget_process(struct map_entry *entry, void *context)
{
	struct known_process *process = entry->pointer;
	struct catalog *catalog = context;

	if (catalog->bucket - process->last_used < BUCKETS_KEPT)
		return false;
	/* No bucket uses it, but BPF must go on leaving it out for as long as it lives. */
	if (process->excluded && process_table_knows(catalog->table, entry->key))
		return false;
	if (process->retired_at <= process->last_used) {
		bpf_map_delete_elem(catalog->sent_processes, &entry->key);
		process->retired_at = catalog->bucket;
		return false;
	}
	free_process(process);
	return true;
}

void catalog_end_bucket(struct catalog *catalog)
{
	map_remove_if(&catalog->stacks, forget_stack, catalog);
	map_remove_if(&catalog->processes, forget_process, catalog);
	catalog->bucket++;
}
