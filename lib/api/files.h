/* The query routes' answers for profiles that were read from files, with no store.
 * Only the request's parameters, `now` and budget are used, and replies keep the file's unit. */
#pragma once

#include "api/api.h"
#include "profile/bucket.h"

struct api_file {
	const char *name;	 /* for titles and messages */
	struct profile *profile; /* only its frames' layers are changed */
	/* For a recording of a whole command, which is then one unit of work. */
	bool whole_run;
	const struct kind *kind; /* NULL where the file does not say */
};

/* As GET /api/v1/profile, top and function, but for the parameters that select from a store. */
MUST_CHECK int api_file_profile(const struct api_file *file, const struct api_request *request,
				struct api_reply *reply, struct error *err);
MUST_CHECK int api_file_top(const struct api_file *file, const struct api_request *request,
			    struct api_reply *reply, struct error *err);
MUST_CHECK int api_file_function(const struct api_file *file, const struct api_request *request,
				 struct api_reply *reply, struct error *err);

/* As GET /api/v1/diff. Two whole runs count as equal work unless `base_work` says otherwise.
 * `frequency` gives the sample count of a file that holds only time. */
MUST_CHECK int api_file_diff(const struct api_file *base, const struct api_file *target,
			     const struct api_request *request, struct api_reply *reply,
			     struct error *err);
