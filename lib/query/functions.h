/* A profile by function: self and total time, callers and callees. Recursion counts once.
 * A function's inlined copies count as the function. Labels at the root are no functions. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct function_row {
	uint32_t frame;
	struct profile_sum self, total;
};

typedef VEC(struct function_row) function_rows;

enum function_order { BY_SELF, BY_TOTAL };

/* For each frame or each node, the frame that stands for its function, or PROFILE_NONE. The caller
 * frees the array. */
ALLOCATES uint32_t *functions_by_frame(const struct profile *profile);
ALLOCATES uint32_t *functions_by_node(const struct profile *profile);

/* Appends a row for each function that carries weight, heaviest first. */
void functions_list(const struct profile *profile, enum function_order order, function_rows *rows);

/* What lies under one combination of the labels at the root. */
struct group_row {
	uint32_t node; /* of the last label */
	struct profile_sum total;
};

typedef VEC(struct group_row) group_rows;

/* Appends the groups that carry weight, heaviest first. */
void groups_list(const struct profile *profile, group_rows *rows);

struct function_detail {
	struct function_row function;
	/* Where the name is that of several functions: each of them. `function` is then their sum.
	 */
	function_rows namesakes;
	/* `total` is the weight of the stacks that hold that call. Heaviest first. */
	function_rows callers, callees;
	/* Each row's frame has the file, and the line as `at`. In order of both. */
	function_rows lines;
	bool *holds; /* by node: whether that stack has the function */
};

/* -ENOENT, with a similar name as the hint, if no stack holds it. */
MUST_CHECK int function_describe(const struct profile *profile, const char *name,
				 struct function_detail *ret, struct error *err);
void function_detail_free(struct function_detail *detail);
DEFINE_AUTO_VALUE(function_detail, function_detail_free);

/* Half the width of a 95% interval around a weight, from its sample count; NAN with no samples.
 * For time that includes waits, `threshold` is the highest at which they were sampled; else 0. */
double sampling_margin(struct profile_sum sum, double threshold);
