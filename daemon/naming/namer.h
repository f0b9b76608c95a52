/* Turns the ids in a sample's key into a stack of named frames, and labels.
 * For the sampling loop: each call takes the lock itself. */
#pragma once

#include "naming/catalog.h"
#include "naming/kernel.h"
#include "naming/quality.h"
#include "profile/capture.h"
#include "targets/process.h"
#include "unwind/listings.h"
#include "unwind/tables.h"

/* All that naming draws on. */
struct name_sources {
	struct job_pool *jobs; /* its lock guards all but the last group */
	struct worker_pool *workers;

	struct probe probe;
	struct files files;
	struct images images;
	struct process_table *processes;

	struct unwind_tables tables;
	struct copies copies;
	struct listings listings;

	struct symbols *symbols;
	struct jit_names jit;
	struct quality quality;

	/* The loop's alone. */
	struct resolver resolver;
	struct catalog catalog;
	struct kernel_symbols *kernel;
	int servers;	/* the BPF map of that name */
	uint32_t round; /* counts the calls of namer_begin_preparing() */
	char *warning;	/* a sentence for status, or NULL */
};

/* Whether all that the key refers to is known. It counts as a use of each. */
bool namer_covers(struct name_sources *sources, const struct sample_key *key);

/* Naming reads no file and no memory, so first call this for each key that is covered: it adds the
 * jobs that would improve the names of samples from before `time`. In one round, it looks at each
 * stack once. */
void namer_begin_preparing(struct name_sources *sources);
void namer_prepare(struct name_sources *sources, const struct sample_key *key, int64_t time);

/* Names each distinct stack once. Names improve with time, so one serves for a single batch, and
 * only one may be in use at a time. Set the first two members, and leave the rest zero. */
struct namer {
	struct name_sources *sources;
	struct profile *stacks;

	struct map user_index, kernel_index, leaves;
	VEC(struct resolved_stack) user_stacks;
	id_vec kernel_frames; /* runs of frames, root first, each ended by PROFILE_NONE */
};

struct named_sample {
	uint32_t node;
	enum wait_cause wait;
	struct resolved_stack user;
};

/* The key must be covered. */
struct named_sample namer_name(struct namer *namer, const struct sample_key *key);

/* Sets the labels of a sample's process and thread. False if a rule leaves the process out. */
bool namer_labels(const struct namer *namer, const struct sample_key *key, struct labels *labels);

/* Adds the sample's own labels, but for names that are set already. The key must be covered. */
void namer_own_labels(const struct namer *namer, const struct sample_key *key,
		      struct labels *labels);

/* Counts samples towards the quality that status shows for their executable. */
void namer_count(const struct namer *namer, const struct sample_key *key,
		 const struct resolved_stack *stack, uint64_t samples);

void namer_free(struct namer *namer);
DEFINE_AUTO_VALUE(namer, namer_free);
