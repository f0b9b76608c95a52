/* The process table: gives each process its labels, even after it has exited. What BPF has not said
 * of a process is read by a job, when the process is first seen. The caller locks. */
#pragma once

#include "bpf/shared.h"
#include "targets/files.h"
#include "targets/settings.h"
#include "targets/sighting.h"

struct process_table;

/* The options and the files outlive the table. `sent_processes` is the BPF map of that name.
 * -EINVAL for a bad rule. */
MUST_CHECK int process_table_new(const struct collector_options *options, struct files *files,
				 int sent_processes, struct process_table **ret, struct error *err);

/* No job may be left. */
void process_table_free(struct process_table *table);
DEFINE_AUTO(process_table, process_table_free);

/* Call either as soon as a process is seen. Cheap to repeat. */
void process_table_note(struct process_table *table, const struct process_sighting *sighting);
void process_table_note_record(struct process_table *table, const struct sighting_record *record);

/* Whether the key has been noted and not yet forgotten. It counts as a use. All below need that. */
bool process_table_use(struct process_table *table, uint64_t key);

/* Says that a bucket is about to need its labels, and adds a job if more may be learnt by now.
 * `program` is an executable file in one of its stacks, or NULL. */
void process_table_prepare(struct process_table *table, uint64_t key,
			   const struct mapped_file *program);

/* Sets in `labels` all that a sample of this process carries but `wait`, the daemon's own included.
 * Returns false if a rule leaves the process out. */
bool process_table_labels(struct process_table *table, uint64_t key, const char *thread,
			  struct labels *labels);

/* For any key. From now on its labels have its `pid`, even if it is young or gone. */
void process_table_single_out(struct process_table *table, uint64_t key);

/* NULL if a rule leaves the process out. Valid while the lock is held. */
const char *process_table_service(struct process_table *table, uint64_t key);

/* The executable's path, or at least its name, or "". Valid while the lock is held. */
const char *process_table_executable(const struct process_table *table, uint64_t key);

/* Its name, valid until process_table_end_bucket(). */
const char *process_table_comm(const struct process_table *table, uint64_t key);

/* With a pid of 0 unless it has lived long enough to be likely to go on. */
struct process_ids process_table_lasting_ids(const struct process_table *table, uint64_t key);

/* For any key. With a pid of 0 unless that process is still running, and no rule leaves it out.
 * Sets `*program` to its executable, or to NULL until that has been found. */
struct process_ids process_table_running(const struct process_table *table, uint64_t key,
					 struct mapped_file **program);

/* Call after each bucket: forgets the processes that have exited and are out of use. */
void process_table_end_bucket(struct process_table *table);

/* Names the release of the service's processes that start at or after `since`, a wall-clock time.
 */
void process_table_announce(struct process_table *table, const char *service, const char *version,
			    int64_t since);
