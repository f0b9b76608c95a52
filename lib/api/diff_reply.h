/* A comparison as a reply, in each of its formats. */
#pragma once

#include "api/header.h"
#include "report/graph.h"

struct diff_format {
	int format, view; /* the view is -1 unless it was asked for */
	double limit;	  /* NAN with no gate */
	struct write_options options;
};

#define DIFF_FORMAT_PARAMS "format view value max_nodes title fail_over"

/* Reads DIFF_FORMAT_PARAMS. `options.value` is the default of `value`, if the caller has set it. */
MUST_CHECK int diff_read_format(const struct api_request *request, struct diff_format *format,
				struct error *err);

MUST_CHECK int diff_write_reply(const struct diff *diff, const struct reply_header headers[SIDES],
				const struct diff_format *format, struct api_reply *reply,
				struct error *err);

/* The members that say what was found, with none about the sides or the graph. */
void diff_write_verdict(const struct diff *diff, struct json_writer *json);
