/* What bpftrace's and bcc's text share: a stack is a line for each frame, leaf first, and the
 * frames do not say whether they are the kernel's. */
#pragma once

#include "formats/reader.h"

typedef VEC(struct span) span_vec;

/* How many of these lines are kernel frames: those up to where the kernel was last entered. */
size_t stack_text_kernel_depth(const struct span *lines, size_t count);

/* Adds the frames beneath *node, and moves that to the leaf. *depth counts the frames above. */
MUST_CHECK int stack_text_add(struct reader *reader, const struct span *lines, size_t count,
			      enum frame_kind kind, uint32_t *node, size_t *depth,
			      struct error *err);

/* A number that is not negative, with nothing after it. */
bool stack_text_weight(struct span text, double *ret);
