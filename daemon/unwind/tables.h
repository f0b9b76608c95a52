/* Has each file surveyed, and gives BPF its unwind table and its runtime. The caller locks. */
#pragma once

#include "targets/files.h"
#include "targets/workers.h"
#include "unwind/slabs.h"
#include "unwind/table_space.h"

#define UNWIND_DEFAULT_BUDGET MIB(16)

/* Call between opening and loading the object. `budget` is in bytes, or 0 for the default. */
MUST_CHECK int tables_size_map(struct bpf_object *object, uint64_t budget, struct error *err);

/* Set the first six, and then call tables_open(). */
struct unwind_tables {
	struct files *files;
	struct worker_pool *workers;
	int descriptions; /* BPF's map of them */
	/* Is told of each file's first reading, and takes the descriptor, which may be -1. */
	void (*identified)(void *context, struct mapped_file *file, int fd);
	void *context;

	int late_runtime_met; /* an eventfd, which is raised at each file of such a runtime's */
	struct slabs slabs;
	struct table_space space;
	struct shares described;
};

/* Call once the object is loaded, with the same budget. */
MUST_CHECK int tables_open(struct unwind_tables *tables, struct bpf_object *object, uint64_t budget,
			   struct error *err);

/* Adds the job, and takes the descriptor over. With -1, the file is opened again. */
void tables_read(struct unwind_tables *tables, struct mapped_file *file, int fd);

/* Gives up all that the file's record has from here. */
void tables_forget(struct unwind_tables *tables, struct mapped_file *file);
