#include "runtimes/images.h"

#include <bpf/bpf.h>
#include <signal.h>
#include <stdio.h>

#include "languages/runtime_files.h"
#include "runtimes/id_cache.h"
#include "targets/deadlines.h"

#define MAX_IMAGES   16384
#define RETRY_AFTER  (10 * SECOND)
#define MAX_INBOX    MIB(1)
#define MAX_INBOXES  MIB(16)
#define MAX_SEARCHES 8

struct image *images_meet(struct images *images, const struct record_head *head)
{
	struct image *image = map_pointer(&images->by_id, head->image);

	if (!image) {
		if (!shares_take(&images->records, head->payer, 1, MAX_IMAGES))
			return NULL;
		image = xcalloc(1, sizeof(*image));
		image->images = images;
		image->born = clock_monotonic();
		image->ids.payer = head->payer;
		image->process.record = image;
		image->process.image = head->image;
		image->process.pid = head->pid;
		map_insert(&images->by_id, head->image, NULL)->pointer = image;
	}
	image->process.tid = head->tid;
	image->ids = (struct process_ids){ head->tid, head->uid, head->gid, image->ids.payer };
	image->used = clock_monotonic();
	return image;
}

static void set_described(struct image *image, bool described)
{
	shares_charge(&image->images->descriptions, image->ids.payer, described - image->described);
	image->described = described;
}

static bool publish(struct image *image, const struct runtime_description *description)
{
	struct images *images = image->images;

	set_described(image, shares_room(&images->descriptions, image->ids.payer,
					 UNWIND_MAX_PROCESSES) > 0 &&
				     !bpf_map_update_elem(images->map, &image->process.image,
							  description, BPF_ANY));
	return image->described;
}

static void describe(struct image *image)
{
	struct runtime_process *process = &image->process;
	const struct runtime *runtime = process->file->runtime;
	struct runtime_description description = { .runtime = runtime->id };
	struct error err = {};
	int result = runtime->describe(process, description.words, &err);

	if (result == 0 && !publish(image, &description))
		result = error_set(&err, -ENOSPC,
				   "its user has a full share of the %d processes with runtimes "
				   "that can be followed",
				   UNWIND_MAX_PROCESSES);
	image->wants_description = false;
	if (result != -EAGAIN)
		process->file->failed = result < 0;
	if (result == 0 || result == -EAGAIN)
		return;
	image->next_try = image->used + RETRY_AFTER;
	snprintf(process->file->note, sizeof(process->file->note), "%.150s%s%.100s", err.message,
		 err.hint[0] ? "; " : "", err.hint);
}

static void add_job(struct image *image);

/* What comes meanwhile is left to a later job, so that no bucket waits for that. */
static void serve_image(struct job *job)
{
	struct image *image = job->subject;
	AUTO(buf) struct buf batch = image->inbox;
	struct cursor messages = cursor_over(batch.data, batch.size);

	image->inbox = (struct buf){};
	image->asked = 0;
	if (image->wants_description)
		describe(image);
	while (cursor_left(&messages)) {
		struct cursor message = cursor_blob(&messages);
		size_t size = cursor_left(&message);
		uint64_t aligned[RUNTIME_MESSAGE_MAX / sizeof(uint64_t)];

		cursor_read(&message, aligned, size);
		image->process.file->runtime->receive(&image->process, aligned, size);
		id_cache_unpin();
	}
	shares_charge(&image->images->inbox_bytes, image->ids.payer, -(int64_t)batch.size);
	image->is_served = false;
	image->references--;
	if (image->asked)
		add_job(image);
}

static void add_job(struct image *image)
{
	image->asked = image->asked ?: clock_monotonic();
	if (image->is_served)
		return;
	image->is_served = true;
	image->references++;
	jobs_add(image->images->files->jobs,
		 &(struct job){ serve_image, .subject = image, .lane = LANE_PROCESS,
				.asker = image->ids, .cause = image->asked });
}

static bool attach(struct image *image, struct mapped_file *file,
		   const struct process_record *record)
{
	const struct code_segment *segment = identity_segment(&file->identity, record->offset);

	if (!segment)
		return false;
	image->file = file;
	image->process.file = file->runtime;
	image->process.bias =
		record->address - (record->offset - segment->offset + segment->address);
	file->references++;
	return true;
}

/* A process may run nothing but what its JIT has compiled, and so never show its runtime's file. */
static void search_for_runtime(struct job *job)
{
	struct image *image = job->subject;
	AUTO_FREE mapping_vec starts = {}, code = {};

	{
		UNLOCKED;
		mapped_list(job->asker.pid, looks_like_runtime_file, &starts);
		if (starts.count)
			mapped_list(job->asker.pid, NULL, &code);
	}
	vec_for_each(start, &starts) {
		size_t i = 0;

		files_adopt_mapping(image->images->files, job->asker, start);
		while (i < code.count && code.items[i].start < start->start)
			i++;

		struct mapped_file *file = files_find(image->images->files, start->file.id);

		/* The code may start anywhere in its first page. */
		uint64_t last = getpagesize() - 1;

		if (file && file->entry.runtime && i < code.count && !image->file)
			attach(image, file,
			       &(struct process_record){ .address = code.items[i].start + last,
							 code.items[i].offset + last });
	}
	image->references--;
}

bool image_announce(struct image *image, const struct process_record *record)
{
	struct mapped_file *file = files_find(image->images->files, record->head.file);
	bool holds_runtime = file && file->entry.runtime;

	if (holds_runtime && !image->file)
		attach(image, file, record);
	/* At the first, second, fourth and so on, since the file takes time to be read. */
	if (!image->file && ++image->strays < 1U << MAX_SEARCHES &&
	    !(image->strays & (image->strays - 1))) {
		image->references++;
		jobs_add(image->images->files->jobs,
			 &(struct job){ search_for_runtime, .subject = image, .lane = LANE_PROCESS,
					.asker = image->ids });
	}
	if (image->file && !image->described && image->used >= image->next_try) {
		image->wants_description = true;
		add_job(image);
	}
	return holds_runtime && !file->runtime->failed;
}

void image_deliver(struct image *image, const void *data, size_t size)
{
	size_t before = image->inbox.size;
	/* Stalled processes may fill their user's share, so each has a little of its own. */
	size_t room = shares_room(&image->images->inbox_bytes, image->ids.payer, MAX_INBOXES) ?
			      MAX_INBOX :
			      KIB(8);

	if (!image->file || !image->process.file->runtime->receive || size > RUNTIME_MESSAGE_MAX ||
	    before >= room)
		return;
	buf_add_blob(&image->inbox, data, size);
	shares_charge(&image->images->inbox_bytes, image->ids.payer,
		      (int64_t)(image->inbox.size - before));
	add_job(image);
}

struct image *images_use(struct images *images, uint64_t id, int64_t now)
{
	struct image *image = map_pointer(&images->by_id, id);

	if (image)
		image->used = now;
	return image;
}

static void image_free(struct image *image)
{
	image->images->forget(image->images->context, image);
	if (image->file) {
		image->process.file->runtime->forget_process(&image->process);
		image->file->references--;
	}
	script_homes_free(&image->process.homes);
	shares_charge(&image->images->records, image->ids.payer, -1);
	buf_free(&image->inbox);
	free(image);
}

/* No other process will have the image's number, so a description that lingers does no harm. */
static bool sweep_image(struct map_entry *entry, void *context)
{
	const int64_t *now = context;
	struct image *image = entry->pointer;
	bool idle = *now - image->used > WORDS_LIFETIME;

	if (image->described && (idle || image->process.rejected ||
				 (kill(image->process.pid, 0) < 0 && errno == ESRCH))) {
		bpf_map_delete_elem(image->images->map, &image->process.image);
		set_described(image, false);
		image->used = *now;
	} else if (idle && !image->references) {
		image_free(image);
		return true;
	}
	if (image->file && image->process.file->runtime->end_bucket)
		image->process.file->runtime->end_bucket(&image->process);
	return false;
}

void images_end_bucket(struct images *images, int64_t now)
{
	map_remove_if(&images->by_id, sweep_image, &now);
}
