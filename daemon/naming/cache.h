/* The tables of names that are in memory. It keeps them within their budget, and lets copies of a
 * file share one. The caller locks. */
#pragma once

#include "naming/settings.h"
#include "naming/table.h"
#include "runtimes/named.h"
#include "targets/files.h"
#include "targets/workers.h"

#define MAX_WANTED_FUNCTIONS 8192

/* What hangs on the record of an identified file. */
struct file_names {
	struct name_table *table;
	uint64_t last_used;  /* a bucket's number */
	uint32_t jobs;	     /* that are reading it */
	enum naming failure; /* why there is no table */
	char *problem;	     /* what last went wrong, or NULL */
	bool is_gone;	     /* it could not be opened again */

	bool lacked_name; /* a frame went unnamed because it is stripped */
	char *package;	  /* that would cure it; "" for none, NULL until looked for */

	uint64_t tried; /* a hash of the debug file, or of its absence, at the last reading */
	int64_t next_look, look_interval;
	bool was_reviewed; /* a program that ran in one bucket only gets no second look */
	int64_t next_download;
	bool downloaded;

	/* DWARF that is too large to read whole is read for the functions that were sampled. */
	struct map sampled;
	size_t sampled_when_read;
	int64_t next_dwarf;
	bool dwarf_in_part, dwarf_refused;
};

struct symbols {
	struct symbols_options options;
	struct files *files;
	struct worker_pool *workers;

	struct map lenders; /* by an owner and an identity's key: the file with the best table */
	uint64_t bucket;
	size_t bytes, warm_bytes; /* of the tables; the second is part of the first */
	uint64_t reads, failures, evictions, downloads;
};

static inline bool has_source(const struct mapped_file *file, uint32_t source)
{
	return file->names->table && (table_sources(file->names->table) & source);
}

/* Takes the table over. It replaces the file's own unless it is poorer, or there is no room for it,
 * which gives false. */
bool cache_install(struct symbols *symbols, struct mapped_file *file, struct name_table *table);

void cache_drop_table(struct symbols *symbols, struct mapped_file *file);

/* The file whose table names this one best: itself, an equal copy, or an unstripped one. A copy
 * counts only if it belongs to root or to this file's owner, since anyone can forge a build id. */
struct mapped_file *cache_source(const struct symbols *symbols, struct mapped_file *file);

/* The same, and marks both as used. */
struct mapped_file *cache_use(struct symbols *symbols, struct mapped_file *file);

/* table_find(), within the budget. The strings are valid until the next call or the unlock. */
void cache_find(struct symbols *symbols, struct mapped_file *file, uint64_t address,
		struct table_match *ret);
