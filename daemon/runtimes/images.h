/* The processes that run generated code or a runtime. An image is one address space: it lasts from
 * a fork or an exec to the next, whatever becomes of the process's name or cgroup. A runtime's
 * calls for one image are made in jobs, one at a time. The caller locks. */
#pragma once

#include "runtimes/allowance.h"
#include "runtimes/runtime.h"
#include "targets/files.h"

struct image {
	struct runtime_process process; /* with no file unless it runs a runtime */
	struct images *images;
	struct process_ids ids; /* the payer stays the one that it was first seen with */
	struct mapped_file *file;
	struct jit_code *jit; /* naming/ */

	struct buf inbox; /* messages for its runtime, each as a blob */
	bool described, wants_description, is_served;
	uint32_t strays; /* announcements from generated code, while it has no file */
	int64_t asked;	 /* when the oldest of those needs arose */

	size_t references; /* by jobs */
	int64_t born, used, next_try;
};

/* Start with the first five set, and all else zero. */
struct images {
	struct files *files;
	struct worker_pool *workers;
	int map;
	void (*forget)(void *context, struct image *image);
	void *context;

	struct map by_id;
	struct shares records, descriptions, inbox_bytes;
	struct allowance parsing[PAYER_COUNT]; /* of source files */
};

/* Finds or adds the image that a record comes from. NULL if its user has too many. */
struct image *images_meet(struct images *images, const struct record_head *head);

/* Has the runtime of the record's file describe the process. False if the file holds none. */
bool image_announce(struct image *image, const struct process_record *record);

/* Queues a message for its runtime's receive(). It is dropped if too many are waiting. */
void image_deliver(struct image *image, const void *data, size_t size);

/* NULL if it is not known. */
struct image *images_use(struct images *images, uint64_t id, int64_t now);

void images_end_bucket(struct images *images, int64_t now);
