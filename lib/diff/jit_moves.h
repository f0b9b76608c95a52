/* An optimising JIT inlines by the traffic that it meets. So the same work may be one method's in
 * one run of a program and another's in the next, while their caller costs what it did. */
#pragma once

#include "diff/model.h"

/* If a change may be no more than such a move, the subtree that must show it too. Else NULL. */
const struct candidate *jit_find_witness(struct model *model, const struct candidate *candidate,
					 const struct measurement *measured);
