/* Puts stack copies together from their records, walks each as soon as its tables are there, and
 * keeps the words until their sample is resolved. The caller locks. */
#pragma once

#include "targets/files.h"
#include "unwind/host_walk.h"
#include "unwind/table_space.h"

struct copy {
	struct stack_copy stack; /* emptied once the walk can go no further */
	uint32_t payer;
	bool complete;
	uint32_t awaited; /* a file's id */
	int64_t used;

	/* The result so far. */
	VEC(__u64) words;
	VEC(uint32_t) pointers; /* the low half of each one's stack pointer */
	enum stack_end end;
};

struct copies {
	struct files *files;
	const struct table_space *space;
	struct map by_id;
	VEC(uint64_t) waiting; /* ids */
	struct shares pages, words;
	uint64_t walked;
};

void copies_add_page(struct copies *copies, const struct page_record *record);
void copies_add_mapping(struct copies *copies, const struct record_head *head,
			const struct mapping *mapping);
void copies_finish(struct copies *copies, const struct copy_record *record);

/* Goes on with the copies that were waiting for a file. */
void copies_resume(struct copies *copies, uint32_t file);

/* NULL if it has not arrived whole. */
const struct copy *copies_use(struct copies *copies, uint64_t id, int64_t now);

void copies_end_bucket(struct copies *copies, int64_t now);
