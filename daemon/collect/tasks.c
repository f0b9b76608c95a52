#include "collect/tasks.h"

#include "collect/newcomers.h"
#include "tasks/watch.h"

#define MAX_WATCHES  1024
#define MAX_PROBLEMS 20 /* that status lists */

#define SHORTEST_LENGTH (100 * MILLISECOND)
/* The shortest once no task has moved for a while. */
#define QUIET_LENGTH (8 * SHORTEST_LENGTH)
#define QUIET_AFTER  (5 * SECOND)

/* Looks may take one part in so many of a core: at one process, and at all together. */
#define PARTS_FOR_ONE 400
#define PARTS_FOR_ALL 100

struct tasks {
	struct name_sources *sources;
	const struct label_keys *label_keys;
	struct map watches; /* by the process's key */
	struct shares watched;
	struct newcomers newcomers;
	struct window bucket;
	int64_t next_look;
	uint64_t seed;
	size_t lively; /* how many watches are not quiet */

	/* Of the watches that have ended. */
	uint64_t looks;
	int64_t spent;
};

struct tasks *tasks_new(struct name_sources *sources, const struct label_keys *label_keys)
{
	struct tasks *tasks = xmalloc(sizeof(*tasks));

	*tasks = (struct tasks){ sources, label_keys, .newcomers.deadline = INT64_MAX,
				 .next_look = INT64_MAX, .seed = clock_wall() };
	return tasks;
}

static bool is_quiet(const struct task_watch *watch, int64_t now)
{
	return now - watch->moved > QUIET_AFTER;
}

/* A power of two times the shortest, so that many processes share their stretches. They also
 * lengthen while a process has shown no sign of using tasks. */
static int64_t stretch_length(const struct tasks *tasks, const struct task_watch *watch)
{
	bool quiet = is_quiet(watch, watch->stretch.to);
	int64_t sharers = (int64_t)(quiet ? tasks->watches.count : tasks->lively);
	int64_t wanted = watch->cost * MAX(PARTS_FOR_ONE, PARTS_FOR_ALL * sharers);
	int64_t length =
		MAX(quiet ? QUIET_LENGTH : 0, SHORTEST_LENGTH << MIN(watch->misses / 16, 8U));

	while (length < wanted)
		length *= 2;
	return length;
}

/* Equal stretches have the same moment, so that the collector wakes once for all of them. */
static void plan_look(struct tasks *tasks, struct task_watch *watch)
{
	int64_t from = MAX(watch->stretch.to, tasks->bucket.from);
	int64_t length = stretch_length(tasks, watch);
	int64_t to = from + length - (from - tasks->bucket.from) % length;

	watch->due = INT64_MAX;
	if (from >= tasks->bucket.to)
		return;
	watch->stretch = (struct window){ from, MIN(to, tasks->bucket.to) };
	watch->due =
		from + (int64_t)(hash_bytes(&watch->stretch, sizeof(watch->stretch), tasks->seed) %
				 (uint64_t)(watch->stretch.to - from));
	tasks->next_look = MIN(tasks->next_look, watch->due);
}

/* The newest image of each pid, for those that run a runtime. */
static struct map index_images(const struct images *images)
{
	struct map by_pid = {};

	map_for_each(entry, &images->by_id) {
		struct image *image = entry->pointer;
		struct map_entry *newest =
			image->file ? map_insert(&by_pid, image->process.pid, NULL) : NULL;

		if (newest &&
		    (!newest->pointer || ((struct image *)newest->pointer)->born < image->born))
			newest->pointer = image;
	}
	return by_pid;
}

static void end_watch(struct tasks *tasks, struct task_watch *watch)
{
	shares_charge(&tasks->watched, watch->ids.payer, -1);
	tasks->looks += watch->looks;
	tasks->spent += watch->spent;
	task_watch_free(watch);
}

struct search_for_tasks {
	struct tasks *tasks;
	struct map images; /* by pid */
};

/* Returns false if the process may yet turn out to have tasks. */
static bool consider(void *context, uint64_t key)
{
	const struct search_for_tasks *search = context;
	struct tasks *tasks = search->tasks;
	struct task_watch *watch = map_pointer(&tasks->watches, key);
	struct mapped_file *program;
	struct process_ids ids = process_table_running(tasks->sources->processes, key, &program);
	struct image *image = program && program->go ? NULL : map_pointer(&search->images, ids.pid);

	if (!ids.pid || (watch && (watch->image == image || watch->job)))
		return true;
	/* Its image was that of the program before an exec. */
	if (watch) {
		map_remove(&tasks->watches, key);
		end_watch(tasks, watch);
	}
	if (!shares_room(&tasks->watched, ids.payer, MAX_WATCHES) || (!image && !program))
		return false;
	watch = task_watch_new(key, ids, image ? image->file : program, image);
	if (!watch)
		return image;
	shares_charge(&tasks->watched, ids.payer, 1);
	watch->look.workers = tasks->sources->workers;
	watch->look.label_keys = tasks->label_keys;
	watch->stretch.to = clock_monotonic();
	map_insert(&tasks->watches, key, NULL)->pointer = watch;
	plan_look(tasks, watch);
	return !image;
}

void tasks_note_process(struct tasks *tasks, uint64_t key)
{
	if (tasks)
		newcomers_note(&tasks->newcomers, key);
}

static bool is_running(const struct tasks *tasks, const struct task_watch *watch)
{
	struct mapped_file *program;

	return process_table_running(tasks->sources->processes, watch->key, &program).pid;
}

static void start_looks(struct tasks *tasks, int64_t now)
{
	size_t lively = 0;

	map_for_each(entry, &tasks->watches) {
		struct task_watch *watch = entry->pointer;

		if (watch->due <= now && !is_running(tasks, watch))
			watch->due = INT64_MAX;
		while (watch->due <= now) {
			task_watch_look(watch, tasks->sources->jobs,
					watch->stretch.to - watch->stretch.from);
			plan_look(tasks, watch);
		}
		lively += !is_quiet(watch, now);
	}
	tasks->lively = lively;
	tasks->next_look = INT64_MAX;
	map_for_each(entry, &tasks->watches)
		tasks->next_look =
			MIN(tasks->next_look, ((struct task_watch *)entry->pointer)->due);
}

int64_t tasks_deadline(const struct tasks *tasks)
{
	return tasks ? MIN(tasks->newcomers.deadline, tasks->next_look) : INT64_MAX;
}

void tasks_run(struct tasks *tasks)
{
	int64_t now = clock_monotonic();
	HOLD(jobs_lock(tasks->sources->jobs));

	if (tasks->newcomers.deadline <= now) {
		struct search_for_tasks search = { tasks, index_images(&tasks->sources->images) };

		newcomers_try(&tasks->newcomers, consider, &search);
		map_free(&search.images);
	}
	if (tasks->next_look <= now)
		start_looks(tasks, now);
}

void tasks_begin_bucket(struct tasks *tasks, const struct schedule *schedule)
{
	if (!tasks)
		return;

	HOLD(jobs_lock(tasks->sources->jobs));

	tasks->bucket = (struct window){ schedule_opened(schedule), schedule->deadline };
	map_for_each(entry, &tasks->watches) {
		struct task_watch *watch = entry->pointer;

		if (watch->due == INT64_MAX)
			plan_look(tasks, watch);
	}
}

struct watch_harvest {
	struct tasks *tasks;
	struct ledger *ledger;
	struct map sampled; /* the keys of the processes that BPF has sampled in this bucket */
	uint64_t key;
};

static void add_to_ledger(void *context, const struct stack_record *stack,
			  const struct stack_record *labels, uint32_t signs,
			  struct sample_count count)
{
	const struct watch_harvest *harvest = context;
	struct catalog *catalog = &harvest->tasks->sources->catalog;
	const struct sample_key key = { .process = harvest->key,
					.user_stack = stack->id,
					.labels = labels ? labels->id : 0,
					.hint = signs,
					.kind = SAMPLE_AWAIT };

	catalog_add_stack(catalog, stack);
	if (labels)
		catalog_add_stack(catalog, labels);
	harvest->ledger->open.tasks.taken += count.samples;
	ledger_add(harvest->ledger, &key, count);
}

/* A process whose threads BPF no longer samples has left the scope, or has ended. */
static bool harvest_watch(struct map_entry *entry, void *context)
{
	struct watch_harvest *harvest = context;
	struct task_watch *watch = entry->pointer;
	struct sample_account *account = &harvest->ledger->open.tasks;

	harvest->key = watch->key;
	task_tallies_end_bucket(&watch->tallies, clock_monotonic(), add_to_ledger, harvest);
	account->taken += watch->tallies.lost;
	account->lost[LOSS_TOO_MANY_STACKS] += watch->tallies.lost;
	watch->tallies.lost = 0;
	watch->absences = map_find(&harvest->sampled, watch->key) ? 0 : watch->absences + 1;
	if (watch->job || (watch->absences < 2 && is_running(harvest->tasks, watch)))
		return false;
	end_watch(harvest->tasks, watch);
	return true;
}

void tasks_end_bucket(struct tasks *tasks, struct ledger *ledger)
{
	struct watch_harvest harvest = { tasks, .ledger = ledger };

	if (!tasks)
		return;
	harvest.sampled = ledger_processes(ledger);

	HOLD(jobs_lock(tasks->sources->jobs));
	struct search_for_tasks search = { tasks, index_images(&tasks->sources->images) };

	map_remove_if(&tasks->watches, harvest_watch, &harvest);
	map_for_each(entry, &harvest.sampled)
		consider(&search, entry->key);
	map_free(&search.images);
	map_free(&harvest.sampled);
}

void tasks_status(const struct tasks *tasks, struct json_writer *json)
{
	uint64_t looks = tasks->looks, processes = 0, problems = 0;
	int64_t spent = tasks->spent;

	jw_array(json, "unread");
	map_for_each(entry, &tasks->watches) {
		const struct task_watch *watch = entry->pointer;

		looks += watch->looks;
		spent += watch->spent;
		processes += watch->looks && !watch->misses;
		if (!watch->problem || problems++ >= MAX_PROBLEMS)
			continue;
		jw_object(json, NULL);
		jw_int(json, "pid", watch->ids.pid);
		jw_string(json, "file", watch->look.file->path ?: "");
		jw_string(json, "tasks", watch->reader->tasks);
		jw_string(json, "reason", watch->problem);
		jw_end_object(json);
	}
	jw_end_array(json);
	jw_int(json, "processes", (int64_t)processes);
	jw_int(json, "looks", (int64_t)looks);
	jw_number(json, "cpu_seconds", to_seconds(spent));
}
