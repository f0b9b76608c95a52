/* One build may call a function that the other has inlined. That is no change in cost. */
#pragma once

#include "diff/pair.h"

/* Takes such functions out of a joined pair, and gives what they had to their callers. */
void pair_absorb_inlined(struct pair *pair);
