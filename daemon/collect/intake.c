#include "collect/intake.h"

#include <bpf/libbpf.h>
#include <malloc.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "bpf/unwind/position.h"

#define MAX_JOBS      64 /* each holds a descriptor */
#define LISTING_LASTS SECOND
#define LARGE_TABLE   KIB(64) /* cells */

static void lock(struct intake *intake)
{
	pthread_mutex_lock(&intake->lock);
}

static void unlock(struct intake *intake)
{
	pthread_mutex_unlock(&intake->lock);
}

static void queue(struct intake *intake, struct mapped_file *file, struct opened *opened)
{
	if (intake->jobs.count >= MAX_JOBS) {
		files_publish(intake->files, file, FILE_WANTED, "too many files came at once");
		return;
	}
	file->loading = true;
	vec_push(&intake->jobs, (struct load_job){ file, *opened });
	*opened = (struct opened){ .fd = -1 };
	pthread_cond_broadcast(&intake->changed);
}

/* A file whose process was too quick keeps its id, and is opened through the next one. */
static void take_file(struct intake *intake, const struct file_record *record)
{
	struct mapped_file *file = files_meet(intake->files, record->head.file, record->key);
	AUTO(opened) struct opened opened = { .fd = -1 };
	struct error err = {};

	if (!file_is_wanted(file))
		return;
	file->loading = true;
	unlock(intake);

	int result = mapped_open(&intake->probe, record, &opened, &err);

	lock(intake);
	file->loading = false;
	file->tried = file->used;
	free(file->path);
	file->path = xstrdup(opened.path);
	if (result == 0) {
		queue(intake, file, &opened);
		return;
	}
	files_publish(intake->files, file,
		      result == -ESRCH	 ? FILE_WANTED :
		      result == -ENOEXEC ? FILE_NOT_ELF :
					   FILE_UNREADABLE,
		      err.message);
	copies_resume(intake->copies, file->entry.id);
}

static void take_mapping(struct intake *intake, const struct mapping_record *record)
{
	struct mapped_file *file = files_find(intake->files, record->mapping.file.id);

	/* BPF's mark that it has reported a file can land on an entry that has just been replaced.
	 */
	if (file && !file->loading && record->mapping.file.state == FILE_REPORTED)
		files_publish(intake->files, file, file->entry.state, file->problem);
	if (mapping_is_generated(&record->mapping))
		images_meet(intake->images, &record->head);
	copies_add_mapping(intake->copies, record->head.copy, &record->mapping);
}

/* Called without the lock. */
static void adopt(struct intake *intake, pid_t tid, struct mapping *mapping)
{
	AUTO(opened) struct opened opened = { .fd = -1 };
	struct error ignored;

	mapping->file.state = FILE_UNREADABLE;
	if (mapped_open_listed(&intake->probe, tid, mapping, &opened, &ignored) < 0)
		return;
	lock(intake);

	struct mapped_file *file = files_adopt(intake->files, opened.key);

	if (file) {
		mapping->file = file->entry;
		file->path = file->path ?: xstrdup(opened.path);
		if (file_is_wanted(file))
			queue(intake, file, &opened);
	}
	unlock(intake);
}

/* Called without the lock. For a process that has gone, the last list is the best there is. */
static void list_mappings(struct intake *intake, const struct record_head *head,
			  struct listed_image *listed)
{
	mapping_vec mappings = {};
	pid_t task = head->tid;

	mapped_list(task, &mappings);
	if (!mappings.count)
		mapped_list(task = head->pid, &mappings);
	if (!mappings.count && listed->image == head->image)
		return;
	vec_for_each(mapping, &mappings) {
		if (mapping->kind == MAPPING_FILE)
			adopt(intake, task, mapping);
	}
	vec_free(&listed->mappings);
	listed->mappings = mappings;
	listed->image = head->image;
}

static void add_listed_mappings(struct intake *intake, const struct copy_record *record)
{
	const struct record_head *head = &record->head;
	struct listed_image *listed = &intake->listed[head->image % ARRAY_SIZE(intake->listed)];
	int64_t now = clock_monotonic();

	if (listed->image != head->image || listed->layout != record->layout ||
	    now - listed->time > LISTING_LASTS) {
		unlock(intake);
		list_mappings(intake, head, listed);
		listed->layout = record->layout;
		listed->time = now;
		lock(intake);
	}
	vec_for_each(mapping, &listed->mappings) {
		if (mapping->kind == MAPPING_ANONYMOUS)
			images_meet(intake->images, head);
		copies_add_mapping(intake->copies, head->copy, mapping);
	}
}

static int take_record(void *context, void *record, size_t size)
{
	struct intake *intake = context;
	const struct record_head *head = record;

	lock(intake);
	switch (head->type) {
	case RECORD_FILE:
		take_file(intake, record);
		break;
	case RECORD_PROCESS:
		images_announce(intake->images, record);
		break;
	case RECORD_MESSAGE:
		images_deliver(intake->images, record, size - sizeof(*head));
		break;
	case RECORD_PAGE:
		copies_add_page(intake->copies, record);
		break;
	case RECORD_MAPPING:
		take_mapping(intake, record);
		break;
	case RECORD_COPY:
		if (intake->probe.control->copy_only)
			add_listed_mappings(intake, record);
		copies_finish(intake->copies, record);
		break;
	}

	bool stopping = intake->stopping;

	unlock(intake);
	return stopping ? -ECANCELED : 0;
}

static void *take_records(void *context)
{
	struct intake *intake = context;
	struct pollfd waits[] = { { .fd = intake->wake, .events = POLLIN },
				  { .fd = ring_buffer__epoll_fd(intake->ring), .events = POLLIN } };
	eventfd_t ignored;

	pthread_setname_np(pthread_self(), "unwind-intake");
	lock(intake);
	while (!intake->stopping) {
		uint64_t asked = intake->drains_asked;

		unlock(intake);
		ring_buffer__consume(intake->ring);
		lock(intake);
		if (intake->drains_done != asked) {
			intake->drains_done = asked;
			pthread_cond_broadcast(&intake->changed);
		}
		unlock(intake);
		if (poll(waits, ARRAY_SIZE(waits), -1) > 0 && waits[0].revents)
			eventfd_read(intake->wake, &ignored);
		lock(intake);
	}
	unlock(intake);
	return NULL;
}

static void run_job(struct intake *intake, struct load_job job)
{
	AUTO(opened) struct opened opened = job.opened;
	struct files *files = intake->files;
	struct symbols *symbols = job.file->was_read ? NULL : files->symbols;
	struct loaded loaded;

	unlock(intake);
	load_file(&opened, files->space.capacity * sizeof(uint32_t), symbols, &loaded);

	bool was_large = loaded.table.cells.count > LARGE_TABLE;

	lock(intake);
	files_install(files, job.file, &loaded);
	copies_resume(intake->copies, job.file->entry.id);
	if (was_large) {
		unlock(intake);
		malloc_trim(0);
		lock(intake);
	}
}

/* One large file takes as long as a hundred small ones, which need not wait for it. */
static struct load_job take_smallest_job(struct intake *intake)
{
	const struct load_job *smallest = intake->jobs.items;

	vec_for_each(job, &intake->jobs) {
		if (job->opened.size < smallest->opened.size)
			smallest = job;
	}

	struct load_job taken = *smallest;

	vec_remove(&intake->jobs, smallest - intake->jobs.items);
	return taken;
}

static void *load_files(void *context)
{
	struct intake *intake = context;

	pthread_setname_np(pthread_self(), "unwind-loader");
	lock(intake);
	while (!intake->stopping) {
		if (!intake->jobs.count) {
			pthread_cond_wait(&intake->changed, &intake->lock);
			continue;
		}

		intake->loading = true;
		run_job(intake, take_smallest_job(intake));
		intake->loading = false;
		pthread_cond_broadcast(&intake->changed);
	}
	unlock(intake);
	return NULL;
}

void intake_init(struct intake *intake)
{
	*intake = (struct intake){
		.probe.lock = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.wake = -1,
	};
}

int intake_open(struct intake *intake, int ring, struct error *err)
{
	intake->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (intake->wake >= 0)
		intake->ring = ring_buffer__new(ring, take_record, intake, NULL);
	if (!intake->ring)
		return error_errno(err, "cannot open the unwinder's ring buffer");
	return 0;
}

int intake_start(struct intake *intake, struct error *err)
{
	void *(*const jobs[])(void *) = { take_records, load_files };

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		errno = pthread_create(&intake->threads[i], NULL, jobs[i], intake);
		if (errno)
			return error_errno(err, "cannot start the unwinder's threads");
		intake->thread_count++;
	}
	return 0;
}

void intake_wait(struct intake *intake, int64_t deadline)
{
	struct timespec until = to_timespec(deadline);

	lock(intake);
	intake->drains_asked++;
	eventfd_write(intake->wake, 1);
	while (intake->drains_done != intake->drains_asked || intake->jobs.count ||
	       intake->loading) {
		if (pthread_cond_clockwait(&intake->changed, &intake->lock, CLOCK_MONOTONIC,
					   &until))
			break;
	}
	unlock(intake);
}

void intake_close(struct intake *intake)
{
	lock(intake);
	intake->stopping = true;
	pthread_cond_broadcast(&intake->changed);
	unlock(intake);
	if (intake->thread_count)
		eventfd_write(intake->wake, 1);
	for (size_t i = 0; i < intake->thread_count; i++)
		pthread_join(intake->threads[i], NULL);
	vec_for_each(job, &intake->jobs)
		opened_close(&job->opened);
	vec_free(&intake->jobs);
	for (size_t i = 0; i < ARRAY_SIZE(intake->listed); i++)
		vec_free(&intake->listed[i].mappings);
	ring_buffer__free(intake->ring);
	descriptor_auto(&intake->wake);
}
