/* Turns the ids in a sample's key into a stack of named frames, and labels. */
#pragma once

#include "collect/catalog.h"
#include "naming/kernel.h"
#include "profile/capture.h"
#include "unwind/unwinder.h"

/* All that naming draws on. */
struct name_sources {
	struct catalog *catalog;
	struct process_table *processes;
	struct unwinder *unwinder;
	struct kernel_symbols *kernel;
};

/* Names each distinct stack once. Names improve with time, so one serves for a single batch.
 * Set the first two members, and leave the rest zero. */
struct namer {
	const struct name_sources *sources;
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

/* The catalog must cover the key. */
struct named_sample namer_name(struct namer *namer, const struct sample_key *key);

/* Sets all of a sample's labels but `wait`. False if a rule leaves its process out. */
bool namer_labels(const struct namer *namer, const struct sample_key *key, struct labels *labels);

void namer_free(struct namer *namer);
DEFINE_AUTO_VALUE(namer, namer_free);
