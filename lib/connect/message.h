/* The messages of Pyroscope's querier service, in both encodings of the Connect protocol:
 * binary protobuf, and protobuf's JSON mapping. */
#pragma once

#include "api/api.h"
#include "base/arena.h"

typedef VEC(const char *) text_vec;

/* What any of the requests may hold. A field that is absent is zero, or empty. */
struct connect_request {
	bool json;
	const char *profile_type, *label_name;
	text_vec selectors, group_by;
	text_vec call_site; /* function names from the root, with which a stack must begin */
	double start, end;  /* Unix milliseconds */
	double step;	    /* seconds */
	double max_nodes, limit, format;
	struct connect_request *left, *right; /* the sides of a diff */
	struct arena strings;
};

enum connect_type {
	FIELD_TEXT,
	FIELD_TEXTS,
	FIELD_INTEGER,
	FIELD_DOUBLE,
	FIELD_ENUM,
	FIELD_SELECTOR, /* messages whose fields go into the same request, and must all be known */
	FIELD_REQUEST,	/* a message that is a request of its own */
	FIELD_REFUSED,	/* it would narrow the answer, and cannot be honoured */
};

/* A request's schema is an array of these, ending with an empty one. */
struct connect_field {
	uint32_t number;
	const char *name, *json_name;
	enum connect_type type;
	size_t offset;			    /* in struct connect_request */
	const struct connect_field *fields; /* of a message */
	const char *const *values;	    /* an enum's names by number, ending with NULL */
};

#define CONNECT_FIELD(number, name, json_name, type, member, ...)                                  \
	{                                                                                          \
		number, name, json_name, type, .offset = offsetof(struct connect_request, member), \
					       __VA_ARGS__                                         \
	}
#define CONNECT_REFUSED(number, name, json_name)               \
	{                                                      \
		number, name, json_name, .type = FIELD_REFUSED \
	}

/* `ret` starts as all zeroes, and needs freeing even after a failure. */
MUST_CHECK int connect_read(const struct api_request *request, const struct connect_field *schema,
			    struct connect_request *ret, struct error *err);
void connect_request_free(struct connect_request *request);
DEFINE_AUTO_VALUE(connect_request, connect_request_free);

/* Writes a reply in the request's encoding. Each call names its field both ways. */
struct connect_writer {
	bool as_json;
	struct json_writer json;
	size_t open[4]; /* the messages begun and not yet ended */
	size_t depth;
};

struct connect_writer connect_begin_reply(const struct connect_request *request,
					  struct api_reply *reply);
int connect_end_reply(struct connect_writer *writer);

/* The items of a repeated field stand between these two, each with a NULL name. */
void connect_begin_list(struct connect_writer *writer, const char *name);
void connect_end_list(struct connect_writer *writer);

void connect_begin_message(struct connect_writer *writer, uint32_t number, const char *name);
void connect_end_message(struct connect_writer *writer);

void connect_add_text(struct connect_writer *writer, uint32_t number, const char *name,
		      const char *value);
void connect_add_double(struct connect_writer *writer, uint32_t number, const char *name,
			double value);
void connect_add_integer(struct connect_writer *writer, uint32_t number, const char *name,
			 int64_t value);
void connect_add_bool(struct connect_writer *writer, uint32_t number, const char *name, bool value);

/* A whole repeated field. */
void connect_add_integers(struct connect_writer *writer, uint32_t number, const char *name,
			  const int64_t *values, size_t count);
