/* Opens the files that other processes have mapped: in any mount namespace, deleted or not.
 * All of this can block: call it in a job, without the lock. */
#pragma once

#include "base/buf.h"
#include "targets/jobs.h"
#include "targets/probe.h"

#define MOUNT_IS_STALLED "its mount does not answer"

/* What tells whether a file is still the one that was opened before. */
struct file_stamp {
	uint64_t size;
	uint64_t content; /* a hash that stays the same when the file is deleted */
	int64_t changed;
	uint64_t owner; /* as mapped_owner() says */
	dev_t mount;
};

struct opened_file {
	int fd;
	uint64_t key; /* under which BPF knows it */
	char *path;   /* as the process sees it */
	struct file_stamp stamp;
};

/* Also for a job that holds the lock. */
void opened_file_close(struct opened_file *opened);
DEFINE_AUTO_VALUE(opened_file, opened_file_close);

static inline struct process_ids ids_in_record(const struct record_head *head)
{
	return (struct process_ids){ (pid_t)head->tid, head->uid, head->gid, head->payer };
}

/* The path in a record, for when its process has gone. The caller frees it. */
char *mapped_recorded_path(const struct file_record *record);

/* Opens the file that the process maps from `start` to `end`. If the caller has set `file->key` and
 * `file->path`, it opens that very file and no other, by its path if need be. -ESRCH if the process
 * has gone and the path no longer leads to it; -ETIME if its mount is stalled. */
MUST_CHECK int mapped_open(struct probe *probe, struct process_ids ids, uint64_t start,
			   uint64_t end, struct opened_file *file, struct error *err);

/* Takes over a file that was opened in some other way, and fills in its key and stamp. */
bool mapped_take(struct probe *probe, int fd, struct opened_file *file);

/* Opens a file once more: under its path in either root, or as the process maps it. -1 if it is
 * gone or has changed. */
int mapped_open_again(struct probe *probe, struct process_ids ids, uint64_t key, const char *path,
		      const struct file_stamp *stamp);

/* Who can have written an open file: its owner's user id. Where that proves nothing, since anyone
 * may write the file or any user may be serving it, this is a number above all user ids. The probe
 * is NULL in tests. */
uint64_t mapped_owner(struct probe *probe, int fd);

#define OWNER_ROOT 0

/* Whether one owner's file may give names to the code of another's. */
static inline bool owner_trusts(uint64_t owner, uint64_t other)
{
	return other == owner || other == OWNER_ROOT;
}

struct file_stamp mapped_stamp(struct probe *probe, int fd);

/* Whether an open file has been written to since it had this stamp. */
bool mapped_has_changed(int fd, const struct file_stamp *stamp);

typedef VEC(struct mapping) mapping_vec;

typedef bool path_filter(const char *path);

/* Adds a thread's mappings from /proc, with no file entries: the first of each file that is wanted,
 * or with no filter, all that are executable. */
void mapped_list(pid_t tid, path_filter *wanted, mapping_vec *out);
