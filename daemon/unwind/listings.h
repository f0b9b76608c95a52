/* Gives stack copies their mappings from /proc, on a kernel where BPF cannot find them. The caller
 * locks. */
#pragma once

#include "runtimes/images.h"
#include "unwind/copies.h"

/* Start with the first two set, and all else zero. */
struct listings {
	struct copies *copies;
	struct images *images;
	struct map by_image;
};

/* Finishes the copy, once its process's mappings have been read. */
void listings_finish_copy(struct listings *listings, const struct copy_record *record);

/* Forgets the lists that are out of date. */
void listings_end_bucket(struct listings *listings);
