#include "targets/files.h"

#include <bpf/bpf.h>
#include <sys/resource.h>

#include "bpf/unwind/stack.h"
#include "targets/deadlines.h"

#define RETRY_AFTER (30 * SECOND)
#define PURGE_EVERY (10 * MINUTE)

void files_publish(struct files *files, struct mapped_file *file, enum file_state state,
		   const char *problem)
{
	char *copy = problem ? xstrdup(problem) : NULL;
	bool settles = state != FILE_WANTED && state != file->entry.state;

	free(file->problem);
	file->problem = copy;
	file->entry.state = state;
	/* Replacing an element needs no memory, so it cannot fail. */
	if (!file->retired)
		bpf_map_update_elem(files->map, &file->key, &file->entry, BPF_EXIST);
	if (settles)
		files->hooks.settled(files->hooks.context, file);
}

void files_fail(struct files *files, struct mapped_file *file, const struct error *err)
{
	enum file_state state = FILE_UNREADABLE;

	/* A file whose process was too quick keeps its id, and is opened through the next one. */
	if (err->code == -ESRCH)
		state = FILE_WANTED;
	else if (err->code == -ENOEXEC)
		state = FILE_NOT_ELF;
	else if (err->code == -ENOMEM || err->code == -E2BIG)
		state = FILE_NO_ROOM;
	else if (err->code == -ETIME)
		state = FILE_STALLED;
	file->retry_at = clock_monotonic() + (state == FILE_STALLED ? STALL_AFTER : RETRY_AFTER);
	files_publish(files, file, state, err->message);
}

struct mapped_file *files_meet(struct files *files, uint32_t id, uint64_t key)
{
	struct mapped_file *file = files_find(files, id);

	if (!file) {
		file = xcalloc(1, sizeof(*file));
		file->key = key;
		file->entry = (struct file_entry){ .id = id, .state = FILE_WANTED };
		map_insert(&files->by_id, id, NULL)->pointer = file;
	}
	file->used = clock_monotonic();
	return file;
}

/* A file that had no room in one user's share may have it in root's. */
void files_note_user(struct files *files, struct mapped_file *file, struct process_ids ids)
{
	uint32_t before = file->has_payer ? file->user.payer : ids.payer;

	if (ids.pid)
		file->user = ids;
	file->has_payer = true;
	file->user.payer = ids.payer == before ? before : PAYER_ROOT;
	if (file->user.payer == before)
		return;
	files->hooks.became_common(files->hooks.context, file);
	if (file->entry.state == FILE_NO_ROOM && !file->job)
		files_publish(files, file, FILE_WANTED, file->problem);
}

static bool is_wanted(const struct mapped_file *file)
{
	return !file->job && !file->retired && file->entry.state == FILE_WANTED;
}

int files_hand_on(struct files *files, enum job_lane lane, int fd)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	if (!jobs_have_room(files->jobs, lane, job_payer(), MIN(limit.rlim_cur / 8, 512U)))
		job_close(&fd);
	return fd;
}

static void start_reading(struct files *files, struct mapped_file *file, struct opened_file *opened)
{
	int fd;

	free(file->path);
	file->path = MOVE(opened->path);
	file->stamp = opened->stamp;
	file->job = job_current();
	files_note_user(files, file, file->job->asker);
	fd = files_hand_on(files, LANE_TABLES, MOVE_FD(opened->fd));
	files->hooks.read(files->hooks.context, file, fd);
}

static void open_file(struct job *job)
{
	struct mapped_file *file = job->subject;
	struct files *files = job->context;
	AUTO(opened_file) struct opened_file opened = { -1, file->key,
							.path = xstrdup(file->path) };
	uint64_t start = file->start, end = file->end;
	struct error err;
	int result;

	{
		UNLOCKED;
		result = mapped_open(files->probe, job->asker, start, end, &opened, &err);
	}
	if (file->stalled_user == job->asker.pid)
		file->stalled_user = 0;
	if (file->job == job && result == 0) {
		start_reading(files, file, &opened);
	} else if (file->job == job) {
		file->job = NULL;
		files_fail(files, file, &err);
	}
	file->references--;
}

/* If it is the process that does not answer, the file is left to the next one that runs it. */
static void note_stall(struct job *job)
{
	struct mapped_file *file = job->subject;

	if (file->job != job)
		return;
	if (job->mount) {
		files_publish(job->context, file, FILE_STALLED, MOUNT_IS_STALLED);
		return;
	}
	file->job = NULL;
	file->stalled_user = job->asker.pid;
	files_publish(job->context, file, FILE_WANTED, "its process does not answer");
}

void files_report(struct files *files, const struct file_record *record)
{
	struct mapped_file *file = files_meet(files, record->head.file, record->key);
	/* By thread, since the process's own folder is empty once its first thread has exited. */
	struct job job = { open_file, note_stall,	 files,
			   file,      .lane = LANE_OPEN, .asker = ids_in_record(&record->head) };

	if (!is_wanted(file))
		return;
	files_note_user(files, file, (struct process_ids){ .payer = job.asker.payer });
	if (file->stalled_user == job.asker.pid) {
		files_publish(files, file, FILE_WANTED, file->problem);
		return;
	}
	free(file->path);
	file->path = mapped_recorded_path(record);
	file->start = record->start;
	file->end = record->end;
	file->references++;
	file->job = jobs_add(files->jobs, &job);
}

struct mapped_file *files_adopt(struct files *files, struct opened_file *opened)
{
	struct file_entry entry = { .state = FILE_WANTED };
	struct mapped_file *file;

	if (bpf_map_lookup_elem(files->map, &opened->key, &entry) < 0) {
		if (!shares_take(&files->probe->control->files, job_payer(), 1, UNWIND_MAX_FILES))
			return NULL;
		entry.id = __sync_fetch_and_add(&files->probe->control->last_file_id, 1) %
				   FILE_ID_MASK +
			   1;
		/* BPF may have added it meanwhile. */
		bpf_map_update_elem(files->map, &opened->key, &entry, BPF_NOEXIST);
		if (bpf_map_lookup_elem(files->map, &opened->key, &entry) < 0)
			return NULL;
	}
	file = files_meet(files, entry.id, opened->key);
	/* A job that is still to open it could come too late. */
	if (file->job && file->job->run == open_file && file->entry.state == FILE_WANTED)
		file->job = NULL;
	if (is_wanted(file))
		start_reading(files, file, opened);
	return file;
}

void files_adopt_mapping(struct files *files, struct process_ids ids, struct mapping *mapping)
{
	AUTO(opened_file) struct opened_file opened = { .fd = -1 };
	const struct mapped_file *file;
	struct error ignored;

	if (mapping->is_vdso)
		opened = (struct opened_file){ -1, VDSO_KEY, .path = xstrdup("[vdso]") };
	mapping->file.state = FILE_UNREADABLE;
	{
		UNLOCKED;
		if (mapped_open(files->probe, ids, mapping->start, mapping->end, &opened,
				&ignored) < 0)
			return;
	}
	file = files_adopt(files, &opened);
	if (file)
		mapping->file = file->entry;
}

int files_open_again(const struct files *files, const struct mapped_file *file)
{
	AUTO_FREE char *path = xstrdup(file->path);
	struct file_stamp stamp = file->stamp;
	struct process_ids user = file->user;
	UNLOCKED;

	return mapped_open_again(files->probe, user, file->key, path, &stamp);
}

static void file_free(struct files *files, struct mapped_file *file)
{
	files->hooks.forget(files->hooks.context, file);
	free(file->problem);
	free(file->path);
	free(file);
}

struct file_sweep {
	struct files *files;
	int64_t now;
	struct shares before, kept; /* of the entries in BPF's map */
};

/* Reading a file again costs more than keeping it, until they are many. */
static int64_t retire_before(const struct file_sweep *sweep, uint32_t payer)
{
	if (sweep->before.total > UNWIND_MAX_FILES / 2 &&
	    sweep->before.held[payer] > UNWIND_MAX_FILES / 32)
		return sweep->files->last_bucket;
	return sweep->now - (sweep->before.total > UNWIND_MAX_FILES / 8 ? WORDS_LIFETIME : HOUR);
}

/* A walk may have taken the id just before BPF forgets it, so the file outlives that. */
static bool sweep_file(struct map_entry *entry, void *context)
{
	struct file_sweep *sweep = context;
	struct mapped_file *file = entry->pointer;
	bool failed = file->entry.state == FILE_NO_ROOM || file->entry.state == FILE_UNREADABLE ||
		      file->entry.state == FILE_STALLED;

	if (file->job || file->references)
		file->used = sweep->now;
	if (file->retired && sweep->now - file->used > WORDS_LIFETIME) {
		file_free(sweep->files, file);
		return true;
	}
	if (!file->retired && file->used < retire_before(sweep, file->user.payer)) {
		bpf_map_delete_elem(sweep->files->map, &file->key);
		file->retired = true;
		file->used = sweep->now;
	} else if (failed && !file->job && sweep->now > file->retry_at) {
		files_publish(sweep->files, file, FILE_WANTED, file->problem);
	}
	shares_charge(&sweep->kept, file->user.payer, !file->retired);
	return false;
}

/* BPF adds an entry before it reports the file, and the report can be lost. */
static void purge_unreported(struct files *files)
{
	AUTO_FREE VEC(uint64_t) keys = {};
	struct file_entry entry;
	uint64_t key = 0;

	for (int i = 0; i < UNWIND_MAX_FILES && !bpf_map_get_next_key(files->map, &key, &key);
	     i++) {
		if (!bpf_map_lookup_elem(files->map, &key, &entry) && entry.state == FILE_WANTED &&
		    !files_find(files, entry.id))
			vec_push(&keys, key);
	}
	vec_for_each(lost, &keys)
		bpf_map_delete_elem(files->map, lost);
}

void files_end_bucket(struct files *files, int64_t now)
{
	struct shares *counted = &files->probe->control->files;
	struct file_sweep sweep = { files, now, .before = *counted };

	map_remove_if(&files->by_id, sweep_file, &sweep);
	*counted = sweep.kept;
	files->last_bucket = now;
	if (now - files->last_purge > PURGE_EVERY ||
	    sweep.before.total > sweep.kept.total + UNWIND_MAX_FILES / 256) {
		purge_unreported(files);
		files->last_purge = now;
	}
}
