/* The stacks and processes that BPF has sent, by their ids. Each is kept while buckets use it. */
#pragma once

#include "bpf/shared.h"
#include "targets/process.h"

/* Stacks that come beyond this are dropped, and their samples counted as lost. */
#define CATALOG_MAX_STACK_BYTES MIB(32)

struct raw_stack {
	uint32_t last_used;
	uint16_t count, end;
	__u64 words[]; /* leaf first */
};

struct catalog;

/* Tells `table` of each process. `sent_processes` is the BPF map of that name. */
struct catalog *catalog_new(struct process_table *table, int sent_processes);
void catalog_free(struct catalog *catalog);

void catalog_add_stack(struct catalog *catalog, const struct stack_record *record);
void catalog_add_process(struct catalog *catalog, const struct sighting_record *record);

/* These count as uses. NULL if unknown. The process table is sure to know the process afterwards.
 */
const struct raw_stack *catalog_stack(struct catalog *catalog, uint64_t id);
const struct process_sighting *catalog_process(struct catalog *catalog, uint64_t id);

/* Whether all that the key refers to is known. It counts as a use of each. */
bool catalog_covers(struct catalog *catalog, const struct sample_key *key);

/* Call after each bucket: forgets what neither it nor the one before it used. */
void catalog_end_bucket(struct catalog *catalog);
