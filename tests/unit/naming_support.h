/* For tests that build real programs, and name their code by the daemon's own path. */
#pragma once

#include "test.h"

#include "base/text.h"
#include "naming/symbols.h"

#define NAMING_TEST(name) cmocka_unit_test_setup_teardown(name, set_up_naming, tear_down_naming)

struct naming_bench {
	char folder[64];
	char *debug_dir;
	struct process_ids user; /* who runs the programs */
	struct symbols *symbols;
	struct worker_pool *workers;
	struct files files;
	struct buf output, chain;
	struct profile *profile;
	struct named_offset named;
	uint32_t payer; /* of the files that are added */
};

struct program {
	struct mapped_file *file;
	struct file_identity identity;
};

/* Runs in the test's folder, with $W for the workloads. It must succeed. */
PRINTF(2, 3) char *shell(struct naming_bench *bench, const char *format, ...);

void restart_naming(struct naming_bench *bench, uint64_t budget);

void end_naming_bucket(struct naming_bench *bench);

int set_up_naming(void **state);

int tear_down_naming(void **state);

int64_t naming_status(struct naming_bench *bench, const char *name);

void settle_naming(struct naming_bench *bench);

/* Takes the descriptor over. The vDSO has none, and is known by its key. */
struct program add_open_program(struct naming_bench *bench, int fd, const char *path,
				const struct file_identity *identity);

struct program add_program(struct naming_bench *bench, const char *name);

uint64_t offset_of(const struct program *program, uint64_t address);

/* Innermost first, as addr2line has them, and parted by spaces. */
const char *name_at(struct naming_bench *bench, const struct program *program, uint64_t address);

uint64_t address_of(struct naming_bench *bench, const char *file, const char *symbol);

/* Goes on with buckets until the name is as expected. */
void await_name(struct naming_bench *bench, const struct program *program, uint64_t address,
		const char *expected);

/* Checks the names and lines at every byte of the workload's functions, and returns how many bytes
 * are two levels deep. */
size_t compare_with_addr2line(struct naming_bench *bench, const char *name, const char *oracle);

/* The same as name_at(), with each frame's line: `inner:4 outer:9`. */
const char *lines_at(struct naming_bench *bench, const struct program *program, uint64_t address);

/* One of the frames that were last named, from the outermost. */
const struct frame *frame_at(const struct naming_bench *bench, uint32_t depth);
