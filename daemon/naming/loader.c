#include "naming/loader.h"

#include "base/log.h"
#include "naming/debug_files.h"
#include "naming/debuginfod.h"
#include "naming/packages.h"

#define LONGEST_DWARF_REST  (10 * MINUTE)
#define FIRST_LOOK_INTERVAL (2 * SECOND)
#define LAST_LOOK_INTERVAL  MINUTE
#define DOWNLOAD_RETRY	    (5 * MINUTE)
#define DOWNLOAD_MISS_RETRY (6 * HOUR)
#define DWARF_REST	    50 /* times as long as the last partial reading took */
#define MAX_JOBS_FOR_A_FILE 3
#define MAX_HELD_FOR_DWARF  4 /* descriptors */

_Static_assert(FILE_ROLES == WORKER_FILES, "a worker takes them all");

/* One job's reading of one file. */
struct names_task {
	struct symbols *symbols;
	struct mapped_file *file;
	struct work_order order;
	struct buf extra; /* what follows the depth in the request */
};

static struct names_task task_start(const struct job *job)
{
	struct symbols *symbols = job->context;
	struct mapped_file *file = job->subject;

	return (struct names_task){
		symbols,
		file,
		.order = { extract_names, .files = { job->fd, -1, -1 },
			   .max_reply = symbols->options.budget / 2, .owner = file->stamp.owner,
			   .in_background = job->lane == LANE_DWARF || job->lane == LANE_DOWNLOAD },
	};
}

static void task_finish(struct names_task *task)
{
	for (size_t role = 0; role < FILE_ROLES; role++)
		job_close(&task->order.files[role]);
	buf_free(&task->extra);
	task->file->names->jobs--;
	task->file->references--;
}
DEFINE_AUTO_VALUE(names_task, task_finish);

static void add_job(struct symbols *symbols, struct mapped_file *file, struct job job)
{
	job.context = symbols;
	job.subject = file;
	job.asker = file->user;
	job.size = file->stamp.size;
	job.mount = file->stamp.mount;
	file->names->jobs++;
	file->references++;
	jobs_add(symbols->files->jobs, &job);
}

static void find_program(struct names_task *task)
{
	int *program = &task->order.files[FILE_PROGRAM];

	if (*program < 0)
		*program = files_open_again(task->symbols->files, task->file);
	task->file->names->is_gone = *program < 0;
}

static void note_problem(const struct names_task *task, const struct error *err)
{
	AUTO_FREE char *path = xstrdup(task->file->path);

	free(task->file->names->problem);
	task->file->names->problem = xstrdup(err->message);
	task->symbols->failures++;
	if (err->code != -ENOENT) {
		UNLOCKED;
		log_warning(err, "cannot read all symbols of %s", path);
	}
}

static int check_unchanged(const struct names_task *task, struct error *err)
{
	struct file_stamp stamp = task->file->stamp;
	int program = task->order.files[FILE_PROGRAM];
	UNLOCKED;

	if (program >= 0 && mapped_has_changed(program, &stamp))
		return error_set(err, -ENOENT, "the file was overwritten before it was read");
	return 0;
}

static int find_split(void *context, const char *name)
{
	const struct names_task *task = context;

	return debug_files_find_split(task->symbols, task->file, name);
}

/* -ENOMEM if the budget has no room for the table now. */
static int read_table(struct names_task *task, enum extract_depth depth, struct error *err)
{
	struct work_order *order = &task->order;
	AUTO(buf) struct buf request = {};
	AUTO(buf) struct buf reply = {};
	struct name_table *table;

	if (order->files[FILE_PROGRAM] < 0 && order->files[FILE_DEBUG] < 0 && !order->download)
		return error_set(err, -ENOENT, "the file was gone before it could be read");
	buf_add_varint(&request, depth);
	buf_add(&request, task->extra.data, task->extra.size);
	order->request = cursor_over(request.data, request.size);
	order->find_file = find_split;
	order->context = task;
	if (workers_run(task->symbols->workers, order, &reply, err) < 0 ||
	    check_unchanged(task, err) < 0 || table_open(&reply, &table, err) < 0)
		return error_code(err->code);
	task->symbols->reads++;
	if (!cache_install(task->symbols, task->file, table))
		return error_set(err, -ENOMEM, "the budget for symbols is full");
	return 0;
}

/* Whether the reading may succeed with no DWARF. */
static bool was_too_much(int code)
{
	return code == -ECHILD || code == -E2BIG || code == -ENOMEM;
}

static void read_dwarf(struct job *job);

static void finish_first(struct names_task *task, uint64_t inputs, const struct error *err)
{
	struct symbols *symbols = task->symbols;
	struct mapped_file *file = task->file;
	struct file_names *names = file->names;
	bool may_hold = jobs_queued(symbols->files->jobs, LANE_DWARF) < MAX_HELD_FOR_DWARF;

	names->dwarf_in_part = has_source(file, SOURCE_DWARF_HUGE);
	/* Other failures may pass, so the same files are worth another try. */
	if (err->code == 0 || err->code == -EBADMSG || err->code == -ECHILD || err->code == -E2BIG)
		names->tried = inputs;
	if (err->code < 0) {
		names->failure = err->code == -E2BIG || err->code == -ENOMEM ? NAMING_OVER_BUDGET :
									       NAMING_UNREADABLE;
		note_problem(task, err);
	}
	if (has_source(file, SOURCE_DWARF_UNREAD) && !names->dwarf_in_part && !names->dwarf_refused)
		add_job(symbols, file,
			(struct job){ read_dwarf, .lane = LANE_DWARF,
				      .fd = may_hold ? MOVE_FD(task->order.files[FILE_PROGRAM]) :
						       -1 });
}

static bool has_found_dwarf(const struct mapped_file *file)
{
	return has_source(file, SOURCE_DWARF | SOURCE_DWARF_UNREAD);
}

static void read_first(struct job *job)
{
	AUTO(names_task) struct names_task task = task_start(job);
	struct file_names *names = task.file->names;
	const struct mapped_file *source;
	struct error err = {};
	uint64_t inputs;

	if (has_found_dwarf(cache_source(task.symbols, task.file)))
		return;
	inputs = debug_files_find(task.symbols, task.file, task.order.files);
	source = cache_source(task.symbols, task.file);
	if (source->names->table ?
		    task.order.files[FILE_DEBUG] < 0 || inputs == source->names->tried :
		    inputs == names->tried)
		return;
	find_program(&task);
	names->dwarf_refused = was_too_much(read_table(&task, EXTRACT_SMALL_DWARF, &err));
	if (names->dwarf_refused && read_table(&task, EXTRACT_SYMBOLS, &err) == 0)
		err.code = 0;
	finish_first(&task, inputs, &err);
}

/* If a debug folder or the process does not answer, another job can do without it. */
static void note_stall(struct job *job)
{
	struct mapped_file *file = job->subject;

	if (!file->names->table && job->mount != file->stamp.mount &&
	    (job->mount || job->process) && file->names->jobs < MAX_JOBS_FOR_A_FILE) {
		if (job->process)
			file->user.pid = 0;
		add_job(job->context, file,
			(struct job){ read_first, note_stall, .fd = -1, .lane = LANE_NAMES,
				      .cause = job->cause });
	}
}

static void schedule_look(struct file_names *names)
{
	names->look_interval =
		CLAMP(4 * names->look_interval, FIRST_LOOK_INTERVAL, LAST_LOOK_INTERVAL);
	names->next_look = clock_monotonic() + names->look_interval;
}

void loader_read(struct symbols *symbols, struct mapped_file *file, int fd)
{
	schedule_look(file->names);
	add_job(symbols, file,
		(struct job){ read_first, note_stall, .fd = fd, .lane = LANE_NAMES });
}

static void read_dwarf(struct job *job)
{
	AUTO(names_task) struct names_task task = task_start(job);
	struct file_names *names = task.file->names;
	enum extract_depth depth = names->dwarf_in_part ? EXTRACT_WANTED_DWARF : EXTRACT_ALL_DWARF;
	int64_t began = clock_monotonic(), now;
	struct error err = {};
	int status;

	map_for_each(entry, &names->sampled)
		buf_add_varint(&task.extra, entry->key);
	names->sampled_when_read = names->sampled.count;
	task.order.max_reply /= 2;
	find_program(&task);
	debug_files_find(task.symbols, task.file, task.order.files);
	status = read_table(&task, depth, &err);
	now = clock_monotonic();
	names->next_dwarf = now + MIN(DWARF_REST * (now - began), LONGEST_DWARF_REST);
	if (status < 0) {
		names->dwarf_refused = names->dwarf_in_part && status != -ETIME;
		names->dwarf_in_part = true;
		note_problem(&task, &err);
	}
}

/* The download is not kept, so all that is to be had from it is read at once. */
static void read_download(struct job *job)
{
	AUTO(names_task) struct names_task task = task_start(job);
	const struct symbols_options *options = &task.symbols->options;
	struct file_names *names = task.file->names;
	struct error err = {};
	int status;

	find_program(&task);
	task.order.download = debuginfod_download;
	buf_add_string(&task.extra, task.file->identity.build_id.hex);
	for (size_t i = 0; i < options->debuginfod_url_count; i++)
		buf_add_string(&task.extra, options->debuginfod_urls[i]);
	status = read_table(&task, EXTRACT_ALL_DWARF, &err);
	if (was_too_much(status))
		status = read_table(&task, EXTRACT_SYMBOLS, &err);
	names->next_download =
		clock_monotonic() +
		(status == 0 || status == -ENOENT ? DOWNLOAD_MISS_RETRY : DOWNLOAD_RETRY);
	if (status == 0) {
		names->downloaded = names->dwarf_refused = true;
		task.symbols->downloads++;
	} else if (status != -ENOENT) {
		note_problem(&task, &err);
	}
}

static void find_package(struct job *job)
{
	AUTO(names_task) struct names_task task = task_start(job);
	AUTO_FREE char *path = xstrdup(task.file->path);
	AUTO(buf) struct buf package = {};

	{
		UNLOCKED;
		debug_package_for(job->asker, path, &package);
	}
	task.file->names->package = buf_take(&package);
}

static bool may_download(const struct symbols *symbols, const struct mapped_file *file)
{
	return symbols->options.debuginfod_url_count > 0 && file->names->table &&
	       !has_source(file, SOURCE_SYMTAB) && file->key != VDSO_KEY &&
	       *file->identity.build_id.hex;
}

void loader_review(struct symbols *symbols, struct mapped_file *file)
{
	const struct mapped_file *source = cache_source(symbols, file);
	struct file_names *names = file->names;
	int64_t now = clock_monotonic();
	bool is_back = names->was_reviewed;

	names->was_reviewed = true;
	if (names->jobs > 0)
		return;
	if (has_source(file, SOURCE_DWARF_UNREAD)) {
		if (!names->dwarf_refused && names->sampled.count > names->sampled_when_read &&
		    now >= names->next_dwarf)
			add_job(symbols, file,
				(struct job){ read_dwarf, .fd = -1, .lane = LANE_DWARF });
	} else if (names->lacked_name && !names->package) {
		add_job(symbols, file, (struct job){ find_package, .fd = -1, .lane = LANE_CHORES });
	} else if (source == file && may_download(symbols, file) && now >= names->next_download) {
		add_job(symbols, file,
			(struct job){ read_download, .fd = -1, .lane = LANE_DOWNLOAD });
	} else if (!has_found_dwarf(source) && is_back && now >= names->next_look) {
		schedule_look(names);
		add_job(symbols, file, (struct job){ read_first, .fd = -1, .lane = LANE_CHORES });
	}
}
