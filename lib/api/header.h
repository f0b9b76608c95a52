/* What every reply says first of the data behind it: as JSON members, or as a picture's subtitle.
 */
#pragma once

#include "api/files.h"
#include "query/builds.h"
#include "query/events.h"

struct reply_header {
	const struct kind *kind; /* NULL if unknown */
	const char *unit;
	int64_t now;
	const struct query *query; /* NULL for a file, which has only its total */
	const struct query_extent *extent;
	const struct query_events *events; /* for routes that list functions; else NULL */
	bool whole_run;
};

static inline struct reply_header header_of_query(const struct api_request *request,
						  const struct query *query,
						  const struct query_extent *extent)
{
	return (struct reply_header){ .kind = query->kind,
				      .unit = query->kind->unit,
				      .now = request->now,
				      .query = query,
				      .extent = extent };
}

static inline struct reply_header header_of_file(const struct api_request *request,
						 const struct api_file *file,
						 const struct query_extent *extent)
{
	return (struct reply_header){ .kind = file->kind,
				      .unit = file->profile->unit,
				      .now = request->now,
				      .extent = extent,
				      .whole_run = file->whole_run };
}

void header_write(const struct reply_header *header, struct json_writer *json);

/* Whether events were counted. They never are for a file. */
static inline bool header_has_events(const struct reply_header *header)
{
	return header->query && header->kind->event;
}

/* The part of it that says when. `query` is NULL for a file. */
void header_write_window(int64_t now, const struct query *query,
			 const struct source_coverage *coverage, struct json_writer *json);

/* The range, then whichever apply of gaps, losses, thinning and idle time left out. */
void header_describe(const struct reply_header *header, struct buf *out);

/* The members that say how to show a kind's weights, but for its name and unit. */
void jw_kind_traits(struct json_writer *json, const struct kind *kind);

/* An instant, or null for 0. */
void jw_time_or_null(struct json_writer *json, const char *key, int64_t time);
void jw_labels(struct json_writer *json, const char *key, const struct labels *labels);

/* The names on a node's stack, root first. */
void jw_stack(struct json_writer *json, const char *key, const struct profile *profile,
	      uint32_t node);

/* The same, as the filter's `own_code` and `hide_interpreter` show it. */
void jw_cut_stack(struct json_writer *json, const char *key, const struct profile *profile,
		  uint32_t node, const struct frame_filter *filter);
