/* The formats' writers, and what they share. format_write() gives each a profile and options. */
#pragma once

#include <math.h>

#include "formats/format.h"

typedef int write_function(const struct document *document, const struct write_options *options,
			   struct buf *out, struct error *err);

write_function cpuprofile_write, folded_write, grafana_write, json_write, pprof_write,
	speedscope_write, svg_write;

/* Replaces `out` with pprof's message, not gzipped. `with_counts` puts the sample type `samples`
 * before the document's own. */
MUST_CHECK int pprof_encode(const struct document *document, const struct write_options *options,
			    bool with_counts, struct buf *out, struct error *err);

/* For each loop whose output can outgrow the profile. It looks now and then, as `out` grows;
 * *checked starts at 0. */
MUST_CHECK int writer_check(const struct write_options *options, const struct buf *out,
			    size_t *checked, struct error *err);

/* What follows a name in folded text: "", "_[k]", "_[i]" or "_[j]". */
const char *frame_kind_mark(enum frame_kind kind);

/* The document's capture, unless writing that would turn the profile's weights into time. */
const struct capture *capture_to_write(const struct document *document);

/* Where to lay a sample in a lane that is full up to `end`. Samples keep their durations, so they
 * are moved along where they overlap; a gap that is only the timer's jitter is closed. */
int64_t lane_place(int64_t end, const struct capture_sample *sample);

/* "server 812: worker 815", with what is known of these. The caller frees it. */
ALLOCATES char *lane_name(const struct capture_thread *thread);

/* Rounds a series so that its sum stays right. *carry starts at 0. */
static inline double round_carrying(double value, double *carry)
{
	double whole = fmax(rint(value + *carry), 0);

	*carry += value - whole;
	return whole;
}
