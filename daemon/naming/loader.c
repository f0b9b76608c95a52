/* The threads that find a file's debug files and have the helper read them. */
#include "naming/cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "naming/packages.h"
#include "targets/locate.h"

/* Jobs further back in a lane's queue hold no descriptors, and find their files again. */
static const size_t max_holding[LANE_COUNT] = {
	[LANE_FIRST] = 32, [LANE_FIRST_LARGE] = 8, [LANE_DWARF] = 4
};

#define LARGE_FILE	    MIB(16)
#define LONGEST_DWARF_REST  (10 * MINUTE)
#define FIRST_LOOK_INTERVAL (2 * SECOND)
#define LAST_LOOK_INTERVAL  MINUTE
#define DOWNLOAD_RETRY	    (5 * MINUTE)
#define DOWNLOAD_MISS_RETRY (6 * HOUR)
#define DWARF_REST	    50 /* times as long as the last partial reading took */

/* One job's own copy of what it needs, for use without the lock. */
struct task {
	struct symbols *symbols;
	struct symbol_file *file;
	struct file_search search;
	char *path;
	struct debug_links links;
	struct helper_job job;
	uint64_t program_size;
};

static void task_free(struct task *task)
{
	for (size_t role = 0; role < FILE_ROLES; role++)
		descriptor_auto(&task->job.extraction.files[role]);
	descriptor_auto(&task->search.root);
	vec_free(&task->job.extraction.wanted);
	free(task->path);
}
DEFINE_AUTO_VALUE(task, task_free);

static void task_start(struct task *task, struct symbols *symbols, struct job job)
{
	struct symbol_file *file = job.file;
	HOLDING(symbols);

	*task = (struct task){
		.symbols = symbols,
		.file = file,
		.path = xstrdup(file->path),
		.links.crc = file->debuglink_crc,
		.job = { .extraction.files = { job.program, -1, -1 },
			 .max_bytes = symbols->options.budget / 2 },
		.program_size = file->size,
	};
	task->search = (struct file_search){ &file->identity,
					     file->pid,
					     job.root,
					     task->path,
					     symbols->options.debug_dirs,
					     symbols->options.debug_dir_count };
	snprintf(task->links.name, sizeof(task->links.name), "%s", file->debuglink ?: "");
}

static void find_program(struct task *task)
{
	int *program = &task->job.extraction.files[FILE_PROGRAM];

	if (*program < 0)
		*program = task->file->image >= 0 ? fcntl(task->file->image, F_DUPFD_CLOEXEC, 0) :
						    locate_again(&task->search);
}

/* Returns a hash that differs for another copy of the program, or another debug file. */
static uint64_t find_debug_files(struct task *task)
{
	int *files = task->job.extraction.files;
	struct stat program = { .st_size = (off_t)task->program_size }, debug = {};

	if (files[FILE_PROGRAM] >= 0) {
		file_debug_links(files[FILE_PROGRAM], &task->links);
		fstat(files[FILE_PROGRAM], &program);
	}
	files[FILE_DEBUG] = locate_debug_file(&task->search, &task->links);
	files[FILE_SHARED_DEBUG] = locate_shared_debug_file(
		&task->search, files[files[FILE_DEBUG] >= 0 ? FILE_DEBUG : FILE_PROGRAM]);
	if (files[FILE_DEBUG] >= 0)
		fstat(files[FILE_DEBUG], &debug);
	return hash_bytes(&debug.st_size, sizeof(debug.st_size), program.st_size) ?: 1;
}

static bool was_tried(const struct task *task, uint64_t inputs)
{
	HOLDING(task->symbols);

	for (size_t i = 0; i < ARRAY_SIZE(task->file->tried); i++)
		if (task->file->tried[i] == inputs)
			return true;
	return false;
}

static void note_tried(struct symbol_file *file, uint64_t inputs)
{
	memmove(file->tried + 1, file->tried, sizeof(file->tried) - sizeof(*file->tried));
	file->tried[0] = inputs;
}

static void note_problem(struct symbols *symbols, struct symbol_file *file, const struct error *err)
{
	free(file->problem);
	file->problem = xstrdup(err->message);
	symbols->failures++;
	if (err->code != -ENOENT && err->code != -ECANCELED)
		log_warning(err, "cannot read all symbols of %s", file->path);
}

/* -ENOMEM if the budget has no room for the table now. */
static int read_table(struct task *task, enum extract_depth depth, struct error *err)
{
	struct table *table = NULL;

	task->job.extraction.depth = depth;
	if (task->job.extraction.files[FILE_PROGRAM] < 0 &&
	    task->job.extraction.files[FILE_DEBUG] < 0 && !*task->job.download.hex)
		return error_set(err, -ENOENT, "the file was gone before it could be read");
	if (helper_run(task->symbols->helper, &task->job, &table, err) < 0)
		return error_code(err->code);

	HOLDING(task->symbols);
	task->symbols->reads++;
	if (!cache_install(task->symbols, task->file, table))
		return error_set(err, -ENOMEM, "the budget for symbols is full");
	return 0;
}

static void schedule_look(struct symbol_file *file)
{
	file->look_interval =
		CLAMP(2 * file->look_interval, FIRST_LOOK_INTERVAL, LAST_LOOK_INTERVAL);
	file->next_look = clock_monotonic() + file->look_interval;
}

static void finish_first(struct task *task, uint64_t inputs, const struct error *err,
			 bool bad_dwarf)
{
	struct symbols *symbols = task->symbols;
	struct symbol_file *file = task->file;
	HOLDING(symbols);

	free(file->debuglink);
	file->debuglink = xstrdup(task->links.name);
	file->debuglink_crc = task->links.crc;
	file->dwarf_refused = bad_dwarf;
	file->dwarf_in_part = has_source(file, SOURCE_DWARF_HUGE);
	/* Other failures may pass, so the same files are worth another try. */
	if (err->code == 0 || err->code == -EBADMSG || err->code == -ECHILD || err->code == -E2BIG)
		note_tried(file, inputs);
	if (err->code < 0) {
		file->failure = err->code == -E2BIG || err->code == -ENOMEM ? NAMING_OVER_BUDGET :
									      NAMING_UNREADABLE;
		note_problem(symbols, file, err);
	}
	if (has_source(file, SOURCE_DWARF_UNREAD) && !file->dwarf_in_part && !bad_dwarf)
		loader_queue(symbols, LANE_DWARF,
			     (struct job){ file, MOVE_FD(task->job.extraction.files[FILE_PROGRAM]),
					   MOVE_FD(task->search.root) });
}

static void read_first(struct task *task)
{
	uint64_t inputs = find_debug_files(task);
	int *files = task->job.extraction.files;
	struct error err = {};
	bool bad_dwarf = false;

	if (was_tried(task, inputs))
		return;
	if (files[FILE_PROGRAM] < 0) {
		descriptor_auto(&files[FILE_DEBUG]);
		descriptor_auto(&files[FILE_SHARED_DEBUG]);
		find_program(task);
		find_debug_files(task);
	}
	if (read_table(task, EXTRACT_SMALL_DWARF, &err) < 0 &&
	    (err.code == -ECHILD || err.code == -E2BIG || err.code == -ENOMEM)) {
		bad_dwarf = true;
		if (read_table(task, EXTRACT_SYMBOLS, &err) == 0)
			err.code = 0;
	}
	finish_first(task, inputs, &err, bad_dwarf);
}

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static enum extract_depth choose_depth(struct task *task)
{
	address_vec *wanted = &task->job.extraction.wanted;
	struct symbol_file *file = task->file;
	HOLDING(task->symbols);

	if (!file->dwarf_in_part)
		return EXTRACT_ALL_DWARF;
	map_for_each(entry, &file->sampled)
		vec_push(wanted, entry->key);
	vec_sort(wanted, compare_addresses);
	file->sampled_when_read = wanted->count;
	return EXTRACT_WANTED_DWARF;
}

static void read_dwarf(struct task *task)
{
	enum extract_depth depth = choose_depth(task);
	struct symbol_file *file = task->file;
	int64_t began = clock_monotonic();
	struct error err = {};
	int64_t took;
	int status;

	task->job.max_bytes /= 2;
	find_program(task);
	find_debug_files(task);
	status = read_table(task, depth, &err);
	took = clock_monotonic() - began;

	HOLDING(task->symbols);
	file->next_dwarf = clock_monotonic() + MIN(DWARF_REST * took, LONGEST_DWARF_REST);
	if (status < 0) {
		note_problem(task->symbols, file, &err);
		file->dwarf_refused = file->dwarf_in_part;
		file->dwarf_in_part = true;
	}
}

/* The download is not kept, so all that is to be had from it is read at once. */
static void read_download(struct task *task)
{
	struct symbol_file *file = task->file;
	struct error err = {};
	int status;

	find_program(task);
	task->job.download = file->identity.build_id;
	status = read_table(task, EXTRACT_ALL_DWARF, &err);
	if (status == -ECHILD || status == -E2BIG || status == -ENOMEM)
		status = read_table(task, EXTRACT_SYMBOLS, &err);

	HOLDING(task->symbols);
	file->next_download =
		clock_monotonic() +
		(status == 0 || status == -ENOENT ? DOWNLOAD_MISS_RETRY : DOWNLOAD_RETRY);
	if (status == 0) {
		file->downloaded = file->dwarf_refused = true;
		task->symbols->downloads++;
	} else if (status != -ENOENT) {
		note_problem(task->symbols, file, &err);
	}
}

static void find_package(struct task *task)
{
	AUTO(buf) struct buf package = {};

	debug_package_for(task->search.root, task->path, &package);

	HOLDING(task->symbols);
	task->file->package = buf_take(&package);
}

static bool next_job(struct lane *lane, struct job *job)
{
	struct symbols *symbols = lane->symbols;
	HOLDING(symbols);

	if (lane->working) {
		job->file->jobs--;
		lane->working = false;
		pthread_cond_broadcast(&symbols->changed);
	}
	while (!symbols->stopping && lane->queue.count == 0)
		pthread_cond_wait(&symbols->changed, &symbols->lock);
	if (symbols->stopping)
		return false;
	*job = lane->queue.items[0];
	vec_remove(&lane->queue, 0);
	lane->working = true;
	return true;
}

static void *run_lane(void *context)
{
	static void (*const readers[LANE_COUNT])(struct task *) = { read_first, read_first,
								    read_dwarf, read_download,
								    find_package };
	struct lane *lane = context;
	struct job job = {};

	while (next_job(lane, &job)) {
		AUTO(task) struct task task;

		task_start(&task, lane->symbols, job);
		if (task.search.root < 0)
			task.search.root = locate_root(task.search.pid);
		readers[lane - lane->symbols->lanes](&task);
	}
	return NULL;
}

static void release_descriptors(struct job *job)
{
	descriptor_auto(&job->program);
	descriptor_auto(&job->root);
	job->program = job->root = -1;
}

void loader_queue(struct symbols *symbols, enum lane_id id, struct job job)
{
	struct lane *lane;

	if (id == LANE_FIRST)
		schedule_look(job.file);
	if (id == LANE_FIRST && job.file->identity.size > LARGE_FILE)
		id = LANE_FIRST_LARGE;
	lane = &symbols->lanes[id];
	if (lane->queue.count >= max_holding[id])
		release_descriptors(&job);
	job.file->jobs++;
	vec_push(&lane->queue, job);
	lane->symbols = symbols;
	if (!lane->started && !symbols->stopping)
		lane->started = pthread_create(&lane->thread, NULL, run_lane, lane) == 0;
	pthread_cond_broadcast(&symbols->changed);
}

void loader_review(struct symbols *symbols, struct symbol_file *file)
{
	struct job job = { file, -1, -1 };
	int64_t now = clock_monotonic();

	if (file->jobs > 0)
		return;
	if (has_source(file, SOURCE_DWARF_UNREAD)) {
		if (!file->dwarf_refused && file->sampled.count > file->sampled_when_read &&
		    now >= file->next_dwarf)
			loader_queue(symbols, LANE_DWARF, job);
	} else if (file->lacked_name && !file->package) {
		loader_queue(symbols, LANE_PACKAGE, job);
	} else if (file->table && !has_source(file, SOURCE_SYMTAB) && file->image < 0 &&
		   symbols->options.debuginfod_url_count > 0 && *file->identity.build_id.hex &&
		   now >= file->next_download) {
		loader_queue(symbols, LANE_DOWNLOAD, job);
	} else if (!has_source(file, SOURCE_DWARF) && now >= file->next_look) {
		loader_queue(symbols, LANE_FIRST, job);
	}
}

void loader_stop(struct symbols *symbols)
{
	pthread_mutex_lock(&symbols->lock);
	symbols->stopping = true;
	pthread_cond_broadcast(&symbols->changed);
	pthread_mutex_unlock(&symbols->lock);
	if (symbols->helper)
		helper_cancel(symbols->helper);
	for (size_t id = 0; id < LANE_COUNT; id++)
		if (symbols->lanes[id].started)
			pthread_join(symbols->lanes[id].thread, NULL);
	for (size_t id = 0; id < LANE_COUNT; id++) {
		vec_for_each(job, &symbols->lanes[id].queue)
			release_descriptors(job);
		vec_free(&symbols->lanes[id].queue);
	}
}
