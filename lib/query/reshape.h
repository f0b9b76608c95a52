/* Other arrangements of the same weight. Each gives a new profile with the same total. */
#pragma once

#include "base/budget.h"
#include "profile/profile.h"

/* A profile with no stacks yet, and the same frames under the same ids. */
ALLOCATES struct profile *profile_with_frames_of(const struct profile *profile);

/* Reverses each stack, so that functions stand under their callers. Labels stay at the root. */
MUST_CHECK int profile_invert(const struct profile *profile, const struct budget *budget,
			      struct profile **ret, struct error *err);

/* A call to a function that is on the stack already goes back to that call, unless a function in
 * between would then be on the stack no more. So a;a;b becomes a;b, and a;b;a;b;c becomes a;b;c,
 * but a;b;a;c stays. No function's self or total weight changes. */
MUST_CHECK int profile_fold_recursion(const struct profile *profile, const struct budget *budget,
				      struct profile **ret, struct error *err);
