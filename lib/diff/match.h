/* Decides which function of the target is which function of the base.
 *
 * A name that each side has once is one function, wherever it has moved. Where a side has
 * namesakes, their modules and files decide, and one with no counterpart stays alone. */
#pragma once

#include "diff/side.h"

/* Adds one frame to `tree` for each function, whether it is compiled, interpreted or inlined.
 * Sets joined[side] to an array, for the caller to free: for each of that side's frames, its own.
 */
void match_functions(struct profile *tree, const struct side sides[SIDES], uint32_t *joined[SIDES]);
