/* The parameters that the query routes share. */
#pragma once

#include "api/files.h"
#include "formats/measure.h"
#include "query/stacks.h"

/* For routes' lists of parameters. */
#define SELECTION_PARAMS "kind from to match idle"
#define CODE_PARAMS	 "code interpreter own_code library_code"
#define FILTER_PARAMS	 "focus ignore hide " CODE_PARAMS
#define QUERY_PARAMS	 SELECTION_PARAMS " " FILTER_PARAMS " group_by"

/* Reads QUERY_PARAMS. `hide_idle` is the default of `idle`, if the caller has set it. */
MUST_CHECK int params_read_query(const struct api *api, const struct api_request *request,
				 struct query *query, struct error *err);

/* Reads CODE_PARAMS. The config's rules follow the request's; `api` is NULL where there is none. */
MUST_CHECK int params_read_code(const struct api *api, const struct api_request *request,
				struct frame_filter *filter, struct error *err);

/* Reads FILTER_PARAMS, in the same way. */
MUST_CHECK int params_read_filter(const struct api *api, const struct api_request *request,
				  struct frame_filter *filter, struct error *err);

/* What query_profile() would give, for a file. */
MUST_CHECK int params_answer_file(const struct api_file *file, const struct frame_filter *filter,
				  const struct budget *budget, struct query_profile *answer,
				  struct error *err);

/* A copy of the file's profile, after FILTER_PARAMS. */
MUST_CHECK int params_filter_file(const struct api_request *request, const struct api_file *file,
				  struct profile **ret, struct error *err);

/* Each leaves its output alone if the parameter is absent. */
MUST_CHECK int params_read_selector(const struct api_request *request, const char *name,
				    struct selector *selector, struct error *err);
MUST_CHECK int params_read_pattern(const struct api_request *request, const char *name,
				   struct pattern **pattern, struct error *err);
MUST_CHECK int params_read_sampled_kind(const struct api_request *request, const struct kind **kind,
					struct error *err);
MUST_CHECK int params_read_frequency(const struct api_request *request, double *frequency,
				     struct error *err);

/* Folded text gives time in microseconds, and anything else in its own unit. */
enum folded_value params_usual_value(const struct kind *kind);

/* `value`, `max_nodes` and `title`, and the request's budget. `count_events` is NULL where there
 * are none to count, and is otherwise set by value=events. */
MUST_CHECK int params_read_write_options(const struct api_request *request,
					 struct write_options *options, bool *count_events,
					 struct error *err);

/* Owns the names that write_options borrows for its `path`. */
struct zoom_path {
	struct arena strings;
	VEC(const char *) names;
};

MUST_CHECK int params_read_path(const struct api_request *request, struct zoom_path *path,
				struct write_options *options, struct error *err);
void zoom_path_free(struct zoom_path *path);
DEFINE_AUTO_VALUE(zoom_path, zoom_path_free);

/* -EINVAL unless the window runs forwards. The names are those of its two parameters. */
MUST_CHECK int params_check_window(struct window window, const char *from, const char *to,
				   struct error *err);

/* For a route that writes: -ENOTSUP where there is no store. */
MUST_CHECK int api_need_store(const struct api *api, struct error *err);
