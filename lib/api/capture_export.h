/* A capture in the form that a request asks for. */
#pragma once

#include "api/api.h"
#include "formats/format.h"
#include "query/filter.h"

struct capture_export {
	const struct format *format;
	bool as_json; /* which the route writes itself, with members of its own */
	const struct kind *kind;
	struct write_options options;
	struct frame_filter filter;
	bool lines;
};

/* `ret` starts as all zeroes, and needs freeing even after a failure. */
MUST_CHECK int capture_export_read(const struct api *api, const struct api_request *request,
				   struct capture_export *ret, struct error *err);

/* Leaves the capture with only the samples and frames that are wanted. */
MUST_CHECK int capture_export_shape(const struct capture_export *wanted, struct capture *capture,
				    struct error *err);

/* `title` is for a request that gives none. */
MUST_CHECK int capture_export_write(const struct capture_export *wanted, struct capture *capture,
				    const char *title, struct api_reply *reply, struct error *err);

static inline void capture_export_free(struct capture_export *wanted)
{
	frame_filter_free(&wanted->filter);
}
DEFINE_AUTO_VALUE(capture_export, capture_export_free);
