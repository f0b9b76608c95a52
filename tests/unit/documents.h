/* For the tests of file formats: documents from text and as text, and random ones. */
#pragma once

#include "formats/format.h"

/* Each fails the test if the call does. */
struct document read_bytes(const void *data, size_t size);
struct document read_text(const char *text);
struct buf write_as(const char *format, const struct document *document,
		    const struct write_options *options);

/* Checks the folded text of a file, with its frames' kinds marked. */
void assert_reads_as(const char *file, const char *folded);

/* Checks the error's code, and that its message or hint has these words. */
void assert_bytes_refused(const void *data, size_t size, int code, const char *words);
void assert_refused(const char *file, int code, const char *words);

/* Whole weights that are multiples of `step`, and awkward names that every format can hold. */
struct profile *random_profile(uint64_t *seed, const char *unit, size_t stacks, double step);

/* Samples that do not overlap, in whole microseconds, with gaps that are more than jitter. */
struct capture *random_capture(uint64_t *seed, size_t threads);

/* The node of `in` with the same names and kinds as a node of `from`; fails if there is none. */
uint32_t same_stack(const struct profile *from, uint32_t node, const struct profile *in);

/* The same stacks with the same weights, once `actual`'s are multiplied by `scale`. */
void assert_same_weights(const struct profile *expected, const struct profile *actual,
			 double scale);

/* The first frame with this one's name and kind, in any place; PROFILE_NONE if there is none. */
uint32_t find_by_name(const struct profile *profile, const struct frame *frame);
