/* Two threads that act on what BPF reports. One takes each record at once, and opens new files
 * while their processes still live; the other reads those files, however long that takes. */
#pragma once

#include "targets/images.h"
#include "unwind/copies.h"

struct load_job {
	struct mapped_file *file;
	struct opened opened;
};

/* The last mappings that were read from /proc, for copies that come without theirs. */
struct listed_image {
	uint64_t image, layout;
	int64_t time;
	mapping_vec mappings;
};

struct intake {
	struct probe probe;
	struct files *files;
	struct copies *copies;
	struct images *images;

	/* Guards those three, and what follows. Neither thread holds it while it reads a file. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct load_job) jobs;
	bool loading, stopping;
	uint64_t drains_asked, drains_done;

	struct ring_buffer *ring;
	int wake;
	pthread_t threads[2];
	size_t thread_count;
	struct listed_image listed[16];
};

/* Call first, and intake_close() last, whatever the results between. */
void intake_init(struct intake *intake);
MUST_CHECK int intake_open(struct intake *intake, int ring, struct error *err);
MUST_CHECK int intake_start(struct intake *intake, struct error *err);

/* Waits until all that has been reported is dealt with, or the monotonic clock is at `deadline`. */
void intake_wait(struct intake *intake, int64_t deadline);

void intake_close(struct intake *intake);
