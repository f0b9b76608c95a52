/* The memory behind the array of unwind tables.
 *
 * The kernel allocates all of a BPF array at once, and most hosts use a small part of the budget.
 * So the array is cut into slabs, each a BPF array of its own, which is made when a table first
 * needs it and then kept. The collector maps them side by side, and so sees one array.
 * The caller locks. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct bpf_object;

struct slab {
	int fd;	       /* -1 until it is made */
	bool is_shown; /* to BPF */
};

struct slabs {
	uint32_t *cells; /* where there is no slab yet, they read as 0 and cannot be written */
	VEC(struct slab) all;
	int map;		/* BPF's array of them */
	_Atomic uint64_t bytes; /* which may be read with no lock */
};

/* Call between opening and loading the object. `budget` is in bytes. */
MUST_CHECK int slabs_size_map(struct bpf_object *object, uint64_t budget, struct error *err);

/* Call after loading it. The slabs last as long as the process. */
MUST_CHECK int slabs_open(struct slabs *slabs, struct bpf_object *object, struct error *err);

/* Lets the collector write these cells. False if the kernel has no memory for them. */
MUST_CHECK bool slabs_make(struct slabs *slabs, size_t first_cell, size_t count);

/* Lets BPF read all that have been made. For a job: it lets go of the lock, since the kernel waits
 * for some milliseconds at each new one. */
MUST_CHECK int slabs_show(struct slabs *slabs, struct error *err);
