#include "call.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "query/selector.h"

struct call call_new(enum api_method method, const char *path)
{
	return (struct call){ .request = { .method = method, .path = path, .now = clock_wall() } };
}

void call_free(struct call *call)
{
	vec_free(&call->request.params);
	api_reply_free(&call->reply);
	json_decref(call->json);
	arena_free(&call->strings);
}

static void add_param(struct call *call, const char *name, const char *value)
{
	vec_push(&call->request.params,
		 { arena_strdup(&call->strings, name), arena_strdup(&call->strings, value) });
}

void call_set(struct call *call, const char *name, const char *value)
{
	if (!value)
		return;
	vec_for_each(param, &call->request.params) {
		if (text_equal(param->name, name)) {
			param->value = arena_strdup(&call->strings, value);
			return;
		}
	}
	add_param(call, name, value);
}

void call_inherit(struct call *call, const struct call *from, const char *names)
{
	vec_for_each(param, &from->request.params)
		if (text_lists(names, ' ', param->name))
			add_param(call, param->name, param->value);
}

void call_forward_flags(struct call *call, const struct invocation *invocation)
{
	vec_for_each(given, &invocation->flags) {
		AUTO_FREE char *name = xstrdup(given->flag->name);

		if (!given->flag->forwarded)
			continue;
		for (char *dash = name; (dash = strchr(dash, '-'));)
			*dash = '_';
		if (given->flag->repeats)
			add_param(call, name, given->value);
		else
			call_set(call, name, given->value);
	}
}

int call_select(struct call *call, const struct invocation *invocation, struct error *err)
{
	AUTO(selector) struct selector selector = {};
	AUTO(buf) struct buf text = {};
	const char *service = flag_value(invocation, "service");

	call_forward_flags(call, invocation);
	vec_for_each(given, &invocation->flags)
		if (text_equal(given->flag->name, "match") &&
		    selector_parse(&selector, given->value, err) < 0)
			return error_wrap(err, "bad --match");
	if (service && !api_param(&call->request, "service"))
		selector_require(&selector, "service", service);
	if (selector.matchers.count) {
		selector_format(&selector, &text);
		call_set(call, "match", buf_text(&text));
	}
	return 0;
}

void call_hide_idle(struct call *call, const struct invocation *invocation)
{
	call_set(call, "idle", flag_value(invocation, "idle") ? "show" : "hide");
}

void call_hide_interpreter(struct call *call, const struct invocation *invocation)
{
	call_set(call, "interpreter", flag_value(invocation, "interpreter") ? "show" : "hide");
}

int call_parse(struct call *call, struct error *err)
{
	json_error_t problem;

	json_decref(call->json);
	/* As reals, since a month of waiting threads passes 2^63 nanoseconds. */
	call->json = json_loadb(buf_text(&call->reply.body), call->reply.body.size,
				JSON_DECODE_INT_AS_REAL, &problem);
	if (json_is_object(call->json))
		return 0;
	error_fill(err, -EPROTO, "the reply is not a JSON object");
	return error_hint(err, "check that --server names a Smolder daemon");
}

const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

double number_of(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_number(value) ? json_number_value(value) : NAN;
}
