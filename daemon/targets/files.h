/* The one record of each file that profiled processes run, and its entry in BPF's map. The rooms
 * that read a file hang what they learn on its record. The caller locks. */
#pragma once

#include "base/map.h"
#include "binary/identity.h"
#include "targets/mapped.h"

struct mapped_file {
	uint64_t key;
	struct file_entry entry; /* as BPF has it */
	char *path;
	struct process_ids
		user; /* a process through which it may be found again, and who pays for it */
	uint64_t start, end;	 /* where it was mapped when BPF reported it */
	struct file_stamp stamp; /* once it has been opened */
	char *problem;		 /* why it has no unwind table, or NULL */

	/* From its first reading. */
	bool identified;
	struct file_identity identity;
	struct debug_links links;
	struct runtime_file *runtime; /* NULL for most */
	uint32_t first_payer;
	struct go_program *go; /* the same */

	struct placed_table *table; /* unwind/ */
	struct file_names *names;   /* naming/ */

	struct job *job;    /* the one that is opening it, or making its table */
	pid_t stalled_user; /* a process through which it could not be opened in time */
	size_t references;  /* by jobs and images */
	int64_t used, retry_at;
	bool has_payer;
	bool retired; /* BPF has forgotten it, but words may still hold its id */
};

/* How the other rooms hear of files. */
struct file_hooks {
	void *context;
	/* Is to read a file that has been opened, and takes the descriptor, which may be -1. */
	void (*read)(void *context, struct mapped_file *file, int fd);
	/* Walks need no longer wait for it: it has a table, or will have none for now. */
	void (*settled)(void *context, struct mapped_file *file);
	/* A second user has run it, so root pays for it from now on. */
	void (*became_common)(void *context, struct mapped_file *file);
	void (*forget)(void *context, struct mapped_file *file);
};

/* Start with the first four set, and all else zero. */
struct files {
	struct job_pool *jobs;
	struct probe *probe;
	int map;
	struct file_hooks hooks;

	struct map by_id;
	uint64_t identified; /* counts first readings */
	int64_t last_bucket, last_purge;
};

/* NULL if there is none. */
static inline struct mapped_file *files_find(const struct files *files, uint32_t id)
{
	return map_pointer(&files->by_id, id);
}

/* Finds or adds the file that BPF knows by this id and key. */
struct mapped_file *files_meet(struct files *files, uint32_t id, uint64_t key);

/* Says that a process runs the file. With no pid, only its payer counts. */
void files_note_user(struct files *files, struct mapped_file *file, struct process_ids ids);

/* Has the file in a record opened and read, unless that is done or under way. */
void files_report(struct files *files, const struct file_record *record);

/* The same for a file that a job has opened itself, and whose descriptor this may take. NULL if
 * the job's user has no room in BPF's map. */
struct mapped_file *files_adopt(struct files *files, struct opened_file *opened);

/* For a job: opens and adopts the file of one of a process's mappings, and fills in its entry. */
void files_adopt_mapping(struct files *files, struct process_ids ids, struct mapping *mapping);

/* For a job: opens a file again. -1 if it is gone. */
int files_open_again(const struct files *files, const struct mapped_file *file);

/* For a job that hands a descriptor to a job in `lane`: closes it and gives -1 if too many of
 * its user's are waiting there. */
int files_hand_on(struct files *files, enum job_lane lane, int fd);

/* Gives BPF the file's entry, with this state. `problem` may be NULL. */
void files_publish(struct files *files, struct mapped_file *file, enum file_state state,
		   const char *problem);

/* Publishes the state that a failure to open or read it calls for, and sets when to try again. */
void files_fail(struct files *files, struct mapped_file *file, const struct error *err);

/* Forgets files that are out of use, and has those that failed tried again now and then. */
void files_end_bucket(struct files *files, int64_t now);
