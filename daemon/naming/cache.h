/* The state that symbols.c, loader.c and cache.c share. One lock guards all of it. */
#pragma once

#include <pthread.h>

#include "naming/helper.h"
#include "naming/symbols.h"

/* Each lane has a thread, so that slow work never delays the first names of another file. */
enum lane_id { LANE_FIRST, LANE_FIRST_LARGE, LANE_DWARF, LANE_DOWNLOAD, LANE_PACKAGE, LANE_COUNT };

struct symbol_file {
	/* These never change. */
	struct file_identity identity;
	char *module;
	int image; /* the vDSO's; else -1 */

	/* Where its best copy was last seen. */
	char *path;
	pid_t pid;
	uint64_t size;
	char *debuglink;
	uint32_t debuglink_crc;

	uint32_t references, jobs;
	uint64_t last_used; /* a bucket's number; 0 for never */
	struct table *table;
	enum naming failure; /* why there is no table */
	char *problem;	     /* what last went wrong, or NULL */

	bool lacked_name; /* a frame went unnamed because it is stripped */
	char *package;	  /* that would cure it; "" for none, NULL until looked for */

	uint64_t tried[4]; /* hashes of the sets of files that have been read, newest first */
	int64_t next_look, look_interval;
	int64_t next_download;
	bool downloaded;

	/* DWARF that is too large to read whole is read for the functions that were sampled. */
	struct map sampled;
	size_t sampled_when_read;
	int64_t next_dwarf;
	bool dwarf_in_part, dwarf_refused;
};

struct job {
	struct symbol_file *file;
	int program, root; /* -1 where they have to be found again */
};

struct lane {
	struct symbols *symbols;
	VEC(struct job) queue;
	pthread_t thread;
	bool started, working;
};

struct symbols {
	struct symbols_options options;
	struct helper *helper;

	pthread_mutex_t lock;
	pthread_cond_t changed; /* a job was added or finished */
	struct lane lanes[LANE_COUNT];
	bool stopping;

	struct map files;   /* by identity key */
	struct map lenders; /* by code key: a file with full symbols, for its stripped copies */
	uint64_t bucket;
	size_t bytes, warm_bytes; /* of the tables; the second is part of the first */
	uint64_t reads, failures, evictions, downloads;
};

/* Holds the lock to the end of the scope. */
#define HOLDING(owner)                               \
	AUTO(unlock) UNUSED pthread_mutex_t *held_ = \
		(pthread_mutex_lock(&(owner)->lock), &(owner)->lock)

static inline void unlock_auto(pthread_mutex_t **lock)
{
	pthread_mutex_unlock(*lock);
}

/* All below need the lock. */

static inline bool has_source(const struct symbol_file *file, uint32_t source)
{
	return file->table && (table_sources(file->table) & source);
}

/* Finds or adds. */
struct symbol_file *cache_file(struct symbols *symbols, const struct file_identity *identity,
			       const char *path);

/* Takes the table over. It replaces the file's own unless it is poorer, or there is no room for it,
 * which gives false. */
bool cache_install(struct symbols *symbols, struct symbol_file *file, struct table *table);

/* The file whose table names this one best: itself, or an unstripped copy. Marks both as used. */
struct symbol_file *cache_use(struct symbols *symbols, struct symbol_file *file);

/* table_find(), within the budget. The strings are valid until the next call or the unlock. */
void cache_find(struct symbols *symbols, struct symbol_file *file, uint64_t address,
		struct table_match *ret);

/* Forgets most files that nothing refers to, or with `all`, every file. */
void cache_sweep(struct symbols *symbols, bool all);

/* Queues a job, taking the descriptors over. For LANE_FIRST it picks the lane by size. */
void loader_queue(struct symbols *symbols, enum lane_id id, struct job job);

/* Queues what a file that is in use is due: a first reading, a look for better, more DWARF. */
void loader_review(struct symbols *symbols, struct symbol_file *file);

/* Call without the lock. */
void loader_stop(struct symbols *symbols);
