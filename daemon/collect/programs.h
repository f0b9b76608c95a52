/* The BPF programs and their maps: loading, attaching, sweeping and emptying. For one thread. */
#pragma once

#include "base/vec.h"
#include "bpf/shared.h"
#include "collect/preflight.h"
#include "targets/settings.h"

#define MAX_RUNNING_CAPTURES 4

struct program_link {
	struct bpf_link *link;
	const struct attachment *unwinder; /* NULL unless its program walks user stacks */
};

struct programs {
	struct bpf_object *object;
	struct bpf_object *late; /* NULL, or the one whose programs walk stacks in its place */
	volatile struct control *control;
	int tick_program, records, sent_processes, captured_pids; /* the object's descriptors */
	int scope_cgroups, times;

	enum socket_hook socket_hook;
	char *compiler;			/* that built them */
	uint32_t wait_budget;		/* stacks a second */
	uint32_t verified_instructions; /* of the program that took the verifier the most */
	uint64_t map_bytes;		/* but for what each thread adds */

	int counts[2];
	int dummy_event;
	VEC(struct program_link) links;
	struct bpf_link *sweep, *list_resident; /* two of them */
};

/* Nothing is attached yet. */
MUST_CHECK int programs_load(const struct collector_options *options, struct programs **ret,
			     struct error *err);
void programs_free(struct programs *programs);
DEFINE_AUTO(programs, programs_free);

/* Opens the object that has the late runtimes. Its programs that walk stacks are set to be loaded,
 * with the maps that are in use. */
MUST_CHECK int programs_open_late(const struct programs *programs,
				  const struct collector_options *options, struct bpf_object **ret,
				  struct error *err);

/* Loads that object. This takes a second or more, and any thread may do it. */
MUST_CHECK int programs_load_late(const char *compiler, struct bpf_object *late, struct error *err);

/* Takes the object over, and puts its programs in the place of their namesakes. Each ticker must
 * then be given the new `tick_program`. */
MUST_CHECK int programs_use_late(struct programs *programs, struct bpf_object *late,
				 struct error *err);

/* Call it first. The next sweep then only tells of each process in scope. */
MUST_CHECK int programs_begin_listing(struct programs *programs, struct error *err);

/* Attaches all but the tick program, which is for a ticker. Then sweep once, to adopt threads. */
MUST_CHECK int programs_attach(struct programs *programs, struct error *err);

/* What long work calls now and then, so that the ring and the active map do not fill meanwhile. */
struct pause {
	int (*run)(void *context, struct error *err);
	void *context;
};

/* Charges threads that are off the CPU up to `until`, on the monotonic clock. */
MUST_CHECK int programs_sweep(struct programs *programs, int64_t until, struct pause pause,
			      struct error *err);

/* Charges calls that still await their reply, up to the last sweep's time, and counts what has been
 * added up for peers and for requests. */
MUST_CHECK int programs_sweep_sockets(struct programs *programs, struct error *err);

/* Makes the other set active, waits until no program uses this one, and empties it into `take`.
 * By then, all that its keys refer to is in the ring. */
MUST_CHECK int programs_drain(struct programs *programs,
			      void (*take)(void *context, const struct sample_key *key,
					   struct sample_count count),
			      void *context, struct set_totals *totals, struct error *err);
