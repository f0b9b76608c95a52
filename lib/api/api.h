/* The API with no HTTP in it: parameters and a body go in, and a typed body comes out.
 * The daemon's server calls it for each request, and the client calls it for --db. */
#pragma once

#include "base/budget.h"
#include "base/json_writer.h"
#include "base/vec.h"
#include "profile/capture.h"

struct code_settings;
struct source;
struct store;

/* What only a running daemon can do. Each may be called from any thread. */
struct api_daemon {
	void *context;
	/* Adds members to the object that GET /api/v1/status is writing. */
	void (*write_status)(void *context, struct json_writer *json);
	/* Tells the collector of a release that has just been stored. */
	void (*announce_release)(void *context, const char *service, const char *version,
				 int64_t since);
	int (*start_capture)(void *context, const struct capture_order *order, struct error *err);
	void (*note_refused_push)(void *context, const struct error *why);
};

/* Shared by all requests, and not changed by them. */
struct api {
	struct source *source;		 /* what queries read */
	struct store *store;		 /* this host's; NULL if there is none */
	const struct api_daemon *daemon; /* NULL for the client's --db */
	bool whole_run;	   /* the store holds one recording of one command, and nothing else */
	bool store_unread; /* queries read a fleet that the store is not shipped to */
	const struct code_settings *code; /* NULL where there is no config */
};

struct api_param {
	const char *name, *value;
};

typedef VEC(struct api_param) api_param_vec;

/* A part of a multipart form. */
struct api_part {
	char *name;
	struct buf content;
};

enum api_method { API_GET, API_POST, API_DELETE, API_METHOD_COUNT };

/* "GET", "POST" or "DELETE". */
const char *api_method_name(enum api_method method);

/* Its strings and body are the caller's. */
struct api_request {
	enum api_method method;
	const char *path;
	api_param_vec params;
	const char *content_type; /* of the body; may be NULL */
	const void *body;
	size_t body_size;
	int64_t now;
	struct budget budget;

	/* These are set only for a route that `is_push`. */
	int socket; /* connected to the caller */
	bool is_form;
	VEC(struct api_part) parts;

	char argument[256]; /* what the route's '*' stood for; set by api_route() */
};

struct api_reply {
	const char *content_type; /* a constant */
	struct buf body;
	bool pending; /* accepted, but not finished: ask again */
};

enum api_access { ACCESS_READ, ACCESS_WRITE, ACCESS_PUBLIC };

struct api_route {
	enum api_method method;
	const char *path; /* '*' stands for one segment */
	int (*handler)(const struct api *api, const struct api_request *request,
		       struct api_reply *reply, struct error *err);
	/* The parameters that it takes, separated by spaces; any other is refused.
	 * One that ends in '+' may repeat. */
	const char *params;
	enum api_access access;
	size_t max_body;
	bool cheap; /* needs no place among the bounded number of running queries */
	/* Its body may be gzipped, or a form. It takes turns with other pushes, and not imports. */
	bool is_push;
};

/* A table of routes ends with an empty row; a list of tables, with NULL. */
extern const struct api_route *const api_tables[];

/* Finds the route in api_tables or in `more_tables`, which may be NULL, and checks the parameters'
 * names. -ENOENT for an unknown path, -EPROTOTYPE for the wrong method, else -EINVAL. */
MUST_CHECK int api_route(const struct api_route *const *more_tables, struct api_request *request,
			 const struct api_route **ret, struct error *err);

/* Refuses a parameter that the route does not take, or takes only once. */
MUST_CHECK int api_check_params(const struct api_route *route, const struct api_request *request,
				struct error *err);

/* NULL if absent or empty. */
const char *api_param(const struct api_request *request, const char *name);

/* Each leaves *value alone if the parameter is absent, and names the parameter in its error. */
MUST_CHECK int api_param_integer(const struct api_request *request, const char *name, int64_t low,
				 int64_t high, int64_t *value, struct error *err);
MUST_CHECK int api_param_number(const struct api_request *request, const char *name, double *value,
				struct error *err);
MUST_CHECK int api_param_bool(const struct api_request *request, const char *name, bool *value,
			      struct error *err);
MUST_CHECK int api_param_duration(const struct api_request *request, const char *name,
				  int64_t *value, struct error *err);
MUST_CHECK int api_param_time(const struct api_request *request, const char *name, int64_t *value,
			      struct error *err);

/* `choices` ends with NULL, and *value becomes an index into it. */
MUST_CHECK int api_param_choice(const struct api_request *request, const char *name,
				const char *const *choices, int *value, struct error *err);

/* Starts a reply that is one JSON object; api_end_json() closes it and returns 0. */
struct json_writer api_begin_json(struct api_reply *reply);
int api_end_json(struct json_writer *json);

static inline void api_reply_free(struct api_reply *reply)
{
	buf_free(&reply->body);
}
DEFINE_AUTO_VALUE(api_reply, api_reply_free);
