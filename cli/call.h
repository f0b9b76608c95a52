/* One request to the API, built from a command line, and its reply. */
#pragma once

#include <jansson.h>

#include "api/api.h"
#include "command.h"

struct call {
	struct api_request request;
	struct api_reply reply;
	json_t *json; /* the reply, once call_parse() has read it */
	struct arena strings;
};

struct call call_new(enum api_method method, const char *path);
void call_free(struct call *call);
DEFINE_AUTO_VALUE(call, call_free);

/* Sets a parameter, copying the value. A NULL value sets nothing. */
void call_set(struct call *call, const char *name, const char *value);

/* Sets the parameters of these names, which spaces separate, as another call has them. */
void call_inherit(struct call *call, const struct call *from, const char *names);

/* Sets the parameters of the flags that are forwarded as they are. */
void call_forward_flags(struct call *call, const struct invocation *invocation);

/* The same, and `match` from --match and --service. */
MUST_CHECK int call_select(struct call *call, const struct invocation *invocation,
			   struct error *err);

/* Leaves idle threads out, unless --idle asks for them. */
void call_hide_idle(struct call *call, const struct invocation *invocation);

/* Leaves an interpreter's frames out, unless --interpreter asks for them. */
void call_hide_interpreter(struct call *call, const struct invocation *invocation);

MUST_CHECK int call_parse(struct call *call, struct error *err);

/* Members of a reply. One that is missing or null gives "", or NAN. */
const char *text_of(const json_t *object, const char *key);
double number_of(const json_t *object, const char *key);
