/* The processes that run generated code or a runtime, by image. The caller locks. */
#pragma once

#include "naming/jit.h"
#include "targets/files.h"

struct image {
	struct runtime_process process; /* with no file unless it runs a runtime */
	struct mapped_file *file;
	bool described;
	int64_t used, next_try;
};

struct images {
	int map;
	struct files *files;
	struct jit_names *jit;
	struct map by_id;
};

/* Finds or adds the image that a record comes from. NULL if there are too many. */
struct image *images_meet(struct images *images, const struct record_head *head);

/* Has the runtime of the record's file, if any, describe the process. */
void images_announce(struct images *images, const struct process_record *record);

void images_deliver(struct images *images, const struct message_record *record, size_t size);

/* NULL if it is not known. */
struct image *images_use(struct images *images, uint64_t id, int64_t now);

void images_end_bucket(struct images *images, int64_t now);
void images_free(struct images *images);
