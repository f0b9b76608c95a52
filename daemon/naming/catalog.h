/* The stacks that BPF has sent, by their ids, and the labels, which it sends in the same way.
 * Each is kept while buckets use it. For one thread. */
#pragma once

#include "base/map.h"
#include "bpf/shared.h"

/* Users share this. Stacks beyond a share are dropped, and their samples counted as lost. */
#define CATALOG_MAX_STACK_BYTES MIB(32)

struct raw_stack {
	uint32_t last_used;
	uint16_t count, end;
	uint16_t payer;
	bool is_common;		       /* another user has had it too */
	uint32_t prepared_in, program; /* the namer's */
	__u64 words[];		       /* leaf first */
};

/* All zeroes is an empty one. */
struct catalog {
	struct map stacks;
	struct shares bytes;
	uint32_t bucket;
};

void catalog_add_stack(struct catalog *catalog, const struct stack_record *record);

/* It counts as a use. NULL if unknown. */
struct raw_stack *catalog_stack(struct catalog *catalog, uint64_t id);

/* Call after each bucket: forgets what neither it nor the one before it used. */
void catalog_end_bucket(struct catalog *catalog);
