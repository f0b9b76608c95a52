/* For --sample-label: finds where each process keeps its threads' labels, and tells BPF.
 *
 * For the sampling loop: each call takes the lock itself, unless it says otherwise, and does
 * nothing if `sources` is NULL. */
#pragma once

#include "bpf/labels/keys.h"
#include "collect/ledger.h"

struct label_sources;

/* `map` is BPF's "label_sources". The result is never freed: a job may be stuck in it. */
struct label_sources *label_sources_new(struct name_sources *rooms, const struct label_keys *keys,
					int map);

/* Call when the process table is told of a process. It needs no lock. */
void label_sources_note_process(struct label_sources *sources, uint64_t key);

/* When label_sources_run() is next needed, on the monotonic clock; INT64_MAX for never. */
int64_t label_sources_deadline(const struct label_sources *sources);
void label_sources_run(struct label_sources *sources);

/* Looks again at the processes of the open bucket, and forgets those that have ended. */
void label_sources_end_bucket(struct label_sources *sources, const struct ledger *ledger);

/* Writes status's "sample_labels". The caller locks. */
void label_sources_status(const struct label_sources *sources, struct json_writer *json);
