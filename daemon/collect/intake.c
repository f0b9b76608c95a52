#include "collect/intake.h"

#include <bpf/libbpf.h>
#include <poll.h>

#include "bpf/unwind/position.h"

#define RECORDS_FOR_A_TURN 4096 /* with the lock; about what the ring holds */

struct intake {
	struct name_sources *sources;
	struct ring_buffer *ring;
	size_t records_left;
};

static void take_mapping(struct name_sources *sources, const struct mapping_record *record)
{
	struct mapped_file *file = files_find(&sources->files, record->mapping.file.id);

	/* BPF's mark that it has reported a file can land on an entry that has just been replaced.
	 */
	if (file && (!file->job || file->entry.state != FILE_WANTED) &&
	    record->mapping.file.state == FILE_REPORTED)
		files_publish(&sources->files, file, file->entry.state, file->problem);
	if (mapping_is_generated(&record->mapping))
		images_meet(&sources->images, &record->head);
	copies_add_mapping(&sources->copies, &record->head, &record->mapping);
}

static void take_from_image(struct name_sources *sources, void *record, size_t size)
{
	const struct record_head *head = record;
	struct image *image = images_meet(&sources->images, head);

	if (image && head->type == RECORD_MESSAGE)
		image_deliver(image, ((struct message_record *)record)->data, size - sizeof(*head));
	else if (image && !image_announce(image, record))
		jit_names_watch(&sources->jit, image);
}

static int take_record(void *context, void *record, size_t size)
{
	struct intake *intake = context;
	struct name_sources *sources = intake->sources;

	switch (((const struct record_head *)record)->type) {
	case RECORD_FILE:
		files_report(&sources->files, record);
		break;
	case RECORD_PROCESS:
	case RECORD_MESSAGE:
		take_from_image(sources, record, size);
		break;
	case RECORD_PAGE:
		copies_add_page(&sources->copies, record);
		break;
	case RECORD_MAPPING:
		take_mapping(sources, record);
		break;
	case RECORD_COPY:
		if (sources->probe.control->copy_only)
			listings_finish_copy(&sources->listings, record);
		else
			copies_finish(&sources->copies, record);
		break;
	}
	return --intake->records_left ? 0 : -EAGAIN;
}

void intake_catch_up(struct intake *intake)
{
	HOLD(jobs_lock(intake->sources->jobs));

	intake->records_left = RECORDS_FOR_A_TURN;
	ring_buffer__consume(intake->ring);
}

static void *take_records(void *context)
{
	struct intake *intake = context;
	struct pollfd ring = { .fd = ring_buffer__epoll_fd(intake->ring), .events = POLLIN };

	pthread_setname_np(pthread_self(), "intake"); /* a confined thread can name only itself */
	do
		intake_catch_up(intake);
	while (poll(&ring, 1, -1) >= 0 || errno == EINTR);
	return NULL;
}

int intake_new(struct name_sources *sources, int ring, struct intake **ret, struct error *err)
{
	AUTO_FREE struct intake *intake = xcalloc(1, sizeof(*intake));

	intake->sources = sources;
	intake->ring = ring_buffer__new(ring, take_record, intake, NULL);
	if (!intake->ring)
		return error_errno(err, "cannot open the unwinder's ring buffer");
	*ret = MOVE(intake);
	return 0;
}

void intake_start(struct intake *intake)
{
	thread_start("intake", take_records, intake);
}
