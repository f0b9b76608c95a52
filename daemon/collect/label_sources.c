#include "collect/label_sources.h"

#include <bpf/bpf.h>

#include "collect/newcomers.h"
#include "runtimes/go/program.h"
#include "runtimes/otel/context.h"
#include "runtimes/otel/variable.h"

#define MAX_PROCESSES 16384
#define MAX_PROBLEMS  20 /* that status lists */

/* A process may publish its context at any time. The pause between looks for one doubles up to
 * this.
 */
#define LONGEST_PAUSE MINUTE

struct labelled_process {
	uint64_t key;
	struct process_ids ids;
	struct label_source source;
	bool is_go, is_told, has_job;
	const char *problem; /* why its labels cannot be read, or NULL */

	/* Of OpenTelemetry's context. */
	uint64_t context, published;
	int64_t next_look, pause;
};

struct label_sources {
	struct name_sources *rooms;
	const struct label_keys *keys;
	int map;
	struct newcomers newcomers;
	struct map processes; /* by key */
};

struct label_sources *label_sources_new(struct name_sources *rooms, const struct label_keys *keys,
					int map)
{
	struct label_sources *sources = xmalloc(sizeof(*sources));

	*sources = (struct label_sources){ rooms, keys, map, .newcomers.deadline = INT64_MAX };
	return sources;
}

static void tell_bpf(const struct label_sources *sources, struct labelled_process *process)
{
	process->is_told =
		bpf_map_update_elem(sources->map, &process->key, &process->source, BPF_ANY) == 0;
	process->problem = process->is_told ? NULL : "too many processes have labels";
}

/* Returns false if there is nothing to tell BPF for now. */
static bool read_context(const struct label_sources *sources, struct labelled_process *process)
{
	const struct runtime_process memory = { process->ids.pid, .tid = process->ids.pid };
	int code;

	process->context = process->context ?: otel_find_context(process->ids.pid);
	if (!process->context)
		return false;
	code = otel_read_keys(&memory, process->context, sources->keys, &process->published,
			      &process->source);
	if (code < 0) {
		process->context = 0;
		process->problem = code == -ENOTSUP ?
					   "its OpenTelemetry context is of an unknown version" :
					   NULL;
		return false;
	}
	if (process->is_told)
		return code > 0;
	process->problem = "none of its files exports otel_thread_ctx_v1";
	return otel_find_variable(&memory, process->ids, &sources->rooms->probe,
				  sources->rooms->workers, &process->source);
}

/* Keys are added to a context as they come into use, so one that has been found is read again at
 * each chance. */
static void look_for_context(struct job *job)
{
	struct labelled_process *process = job->subject;

	process->source.format = LABELS_OTEL;
	if (read_context(job->context, process))
		tell_bpf(job->context, process);
	process->pause = process->is_told && process->context ?
				 0 :
				 CLAMP(2 * process->pause, NEWCOMER_INTERVAL / 2, LONGEST_PAUSE);
	process->next_look = clock_monotonic() + process->pause;
	process->has_job = false;
}

static void describe_go(const struct label_sources *sources, struct labelled_process *process,
			const struct go_program *program)
{
	process->is_go = true;
	process->problem = "its release of Go is not known";
	if (!go_layout_of(program) || !program->g_from_thread)
		return;
	process->source = go_label_source(program);
	tell_bpf(sources, process);
}

/* Returns false if there may be more to learn. */
static bool consider(void *context, uint64_t key)
{
	struct label_sources *sources = context;
	struct labelled_process *process = map_pointer(&sources->processes, key);
	struct mapped_file *program;
	struct process_ids ids = process_table_running(sources->rooms->processes, key, &program);

	if (!ids.pid || (process ? process->is_go : sources->processes.count >= MAX_PROCESSES))
		return true;
	if (!process) {
		process = xmalloc(sizeof(*process));
		*process = (struct labelled_process){ key, .ids = ids };
		map_insert(&sources->processes, key, NULL)->pointer = process;
	}
	if (process->has_job)
		return false;
	if (program && program->go) {
		describe_go(sources, process, program->go);
	} else if (process->next_look <= clock_monotonic()) {
		process->has_job = true;
		jobs_add(sources->rooms->jobs,
			 &(struct job){ look_for_context, .context = sources, process,
					.lane = LANE_TASKS, .asker = ids });
	}
	return process->is_go;
}

void label_sources_note_process(struct label_sources *sources, uint64_t key)
{
	if (sources)
		newcomers_note(&sources->newcomers, key);
}

int64_t label_sources_deadline(const struct label_sources *sources)
{
	return sources ? sources->newcomers.deadline : INT64_MAX;
}

void label_sources_run(struct label_sources *sources)
{
	HOLD(jobs_lock(sources->rooms->jobs));

	newcomers_try(&sources->newcomers, consider, sources);
}

static bool forget_if_gone(struct map_entry *entry, void *context)
{
	const struct label_sources *sources = context;
	struct labelled_process *process = entry->pointer;
	struct mapped_file *program;

	if (process->has_job ||
	    process_table_running(sources->rooms->processes, process->key, &program).pid)
		return false;
	bpf_map_delete_elem(sources->map, &process->key);
	free(process);
	return true;
}

void label_sources_end_bucket(struct label_sources *sources, const struct ledger *ledger)
{
	if (!sources)
		return;

	AUTO(map) struct map sampled = ledger_processes(ledger);
	HOLD(jobs_lock(sources->rooms->jobs));

	map_remove_if(&sources->processes, forget_if_gone, sources);
	map_for_each(entry, &sampled)
		consider(sources, entry->key);
}

void label_sources_status(const struct label_sources *sources, struct json_writer *json)
{
	int64_t told = 0, problems = 0;

	if (!sources) {
		jw_raw(json, "sample_labels", "null");
		return;
	}
	jw_object(json, "sample_labels");
	jw_array(json, "keys");
	for (size_t i = 0; i < sources->keys->count; i++)
		jw_string(json, NULL, (const char *)sources->keys->items[i].words);
	jw_end_array(json);
	jw_array(json, "unread");
	map_for_each(entry, &sources->processes) {
		const struct labelled_process *process = entry->pointer;

		told += process->is_told;
		if (!process->problem || process->has_job || problems++ >= MAX_PROBLEMS)
			continue;
		jw_object(json, NULL);
		jw_int(json, "pid", process->ids.pid);
		jw_string(json, "reason", process->problem);
		jw_end_object(json);
	}
	jw_end_array(json);
	jw_int(json, "processes", told);
	jw_end_object(json);
}
