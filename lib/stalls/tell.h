/* Turns the stalls of one bucket into episodes: gives each a cause and a stack, tells which are
 * repeats of one thing, and keeps a bounded number. */
#pragma once

#include "stalls/thread.h"

/* The stalls' nodes are of the bucket's tree. */
void stalls_tell(const stall_list *stalls, const struct bucket *bucket, struct episodes *episodes);
