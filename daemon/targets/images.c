#include "targets/images.h"

#include <bpf/bpf.h>
#include <signal.h>
#include <stdio.h>
#include <sys/uio.h>

#define MAX_IMAGES  16384
#define RETRY_AFTER (10 * SECOND)

bool runtime_read(const struct runtime_process *process, uint64_t address, void *into, size_t size)
{
	struct iovec local = { into, size };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec remote = { (void *)address, size };
	ssize_t got = process_vm_readv(process->pid, &local, 1, &remote, 1, 0);

	if (got < 0 && errno == ESRCH && process->tid != process->pid)
		got = process_vm_readv(process->tid, &local, 1, &remote, 1, 0);
	return got == (ssize_t)size;
}

struct image *images_meet(struct images *images, const struct record_head *head)
{
	struct image *image = map_pointer(&images->by_id, head->image);

	if (!image) {
		if (images->by_id.count >= MAX_IMAGES)
			return NULL;
		image = xcalloc(1, sizeof(*image));
		image->process.image = head->image;
		image->process.pid = head->pid;
		map_insert(&images->by_id, head->image, NULL)->pointer = image;
	}
	image->process.tid = head->tid;
	image->used = clock_monotonic();
	return image;
}

static void describe(struct images *images, struct image *image)
{
	struct runtime_process *process = &image->process;
	const struct runtime *runtime = process->file->runtime;
	struct runtime_description description = { .runtime = runtime->id };
	struct error err = {};
	int result = runtime->describe(process, description.words, &err);

	if (result == 0 && bpf_map_update_elem(images->map, &process->image, &description, BPF_ANY))
		result = error_errno(&err, "cannot follow more than %d processes with runtimes",
				     UNWIND_MAX_PROCESSES);
	image->described = result == 0;
	if (result == 0 || result == -EAGAIN)
		return;
	image->next_try = image->used + RETRY_AFTER;
	snprintf(process->file->note, sizeof(process->file->note), "%.150s%s%.100s", err.message,
		 err.hint[0] ? "; " : "", err.hint);
}

static bool attach(struct image *image, struct mapped_file *file,
		   const struct process_record *record)
{
	const struct code_segment *segment = identity_segment(file->identity, record->offset);

	if (!segment)
		return false;
	image->file = file;
	image->process.file = file->runtime;
	image->process.bias =
		record->address - (record->offset - segment->offset + segment->address);
	file->processes++;
	return true;
}

static void watch_jit(struct images *images, const struct runtime_process *process)
{
	if (jit_names_watch(images->jit, process->pid, process->image))
		images->files->control->stamped[process->image % STAMPED_SLOTS] = process->image;
}

void images_announce(struct images *images, const struct process_record *record)
{
	struct image *image = images_meet(images, &record->head);
	struct mapped_file *file = files_find(images->files, record->head.file);

	if (!image)
		return;
	if (!file || !file->entry.runtime)
		watch_jit(images, &image->process);
	else if (!image->file && !attach(image, file, record))
		return;
	if (image->file && !image->described && image->used >= image->next_try)
		describe(images, image);
}

void images_deliver(struct images *images, const struct message_record *record, size_t size)
{
	struct image *image = images_meet(images, &record->head);

	if (image && image->file && image->process.file->runtime->receive)
		image->process.file->runtime->receive(&image->process, record->data, size);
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
	if (image->file) {
		image->process.file->runtime->forget_process(&image->process);
		image->file->processes--;
	}
	free(image);
}

struct sweep {
	struct images *images;
	int64_t now;
};

/* No other process will have the image's number, so a description that lingers does no harm. */
static bool sweep_image(struct map_entry *entry, void *context)
{
	const struct sweep *sweep = context;
	struct image *image = entry->pointer;
	bool idle = sweep->now - image->used > WORDS_LIFETIME;

	if (image->described && (idle || (kill(image->process.pid, 0) < 0 && errno == ESRCH))) {
		bpf_map_delete_elem(sweep->images->map, &image->process.image);
		image->described = false;
		image->used = sweep->now;
	} else if (idle) {
		image_free(image);
		return true;
	}
	if (image->file && image->process.file->runtime->end_bucket)
		image->process.file->runtime->end_bucket(&image->process);
	return false;
}

void images_end_bucket(struct images *images, int64_t now)
{
	map_remove_if(&images->by_id, sweep_image, &(struct sweep){ images, now });
	jit_names_end_bucket(images->jit);
}

void images_free(struct images *images)
{
	map_for_each(entry, &images->by_id)
		image_free(entry->pointer);
	map_free(&images->by_id);
	jit_names_free(images->jit);
}
