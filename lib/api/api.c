#include "api/api.h"

#include "base/text.h"
#include "base/units.h"

const char *api_method_name(enum api_method method)
{
	static const char *const names[API_METHOD_COUNT] = { "GET", "POST", "DELETE" };

	return names[method];
}

static int check_param(const struct api_route *route, const struct api_request *request,
		       const struct api_param *param, struct error *err)
{
	AUTO_FREE char *names = xstrdup(route->params ?: "");
	AUTO(buf) struct buf known = {};
	struct suggestion suggestion = { .typed = param->name };
	char *rest = names;

	for (char *name; (name = strsep(&rest, " ")) && *name;) {
		bool repeats = text_ends_with(name, "+");

		name[strlen(name) - repeats] = '\0';
		buf_printf(&known, "%s%s", known.size ? ", " : "", name);
		suggestion_offer(&suggestion, name);
		if (!text_equal(name, param->name))
			continue;
		for (const struct api_param *at = request->params.items; at < param; at++) {
			if (!repeats && text_equal(at->name, name)) {
				error_fill(err, -EINVAL, "the parameter '%s' is given twice", name);
				return error_hint(err, "give it once");
			}
		}
		return 0;
	}
	error_fill(err, -EINVAL, "unknown parameter '%.80s'", param->name);
	if (suggestion.best)
		return error_hint(err, "did you mean '%s'?", suggestion.best);
	return error_hint(err, "%s takes %s", route->path, known.size ? buf_text(&known) : "none");
}

int api_check_params(const struct api_route *route, const struct api_request *request,
		     struct error *err)
{
	vec_for_each(param, &request->params)
		if (check_param(route, request, param, err) < 0)
			return -EINVAL;
	return 0;
}

const char *api_param(const struct api_request *request, const char *name)
{
	vec_for_each(param, &request->params)
		if (text_equal(param->name, name) && param->value && *param->value)
			return param->value;
	return NULL;
}

static int blame(int result, const char *name, struct error *err)
{
	return result < 0 ? error_wrap(err, "bad '%s'", name) : 0;
}

int api_param_integer(const struct api_request *request, const char *name, int64_t low,
		      int64_t high, int64_t *value, struct error *err)
{
	const char *text = api_param(request, name);

	return text ? blame(parse_integer(text, low, high, value, err), name, err) : 0;
}

int api_param_number(const struct api_request *request, const char *name, double *value,
		     struct error *err)
{
	const char *text = api_param(request, name);

	return text ? blame(parse_number(text, value, err), name, err) : 0;
}

int api_param_bool(const struct api_request *request, const char *name, bool *value,
		   struct error *err)
{
	const char *text = api_param(request, name);

	return text ? blame(parse_bool(text, value, err), name, err) : 0;
}

int api_param_duration(const struct api_request *request, const char *name, int64_t *value,
		       struct error *err)
{
	const char *text = api_param(request, name);

	return text ? blame(parse_duration(text, value, err), name, err) : 0;
}

int api_param_time(const struct api_request *request, const char *name, int64_t *value,
		   struct error *err)
{
	const char *text = api_param(request, name);

	return text ? blame(parse_time(text, request->now, value, err), name, err) : 0;
}

int api_param_choice(const struct api_request *request, const char *name,
		     const char *const *choices, int *value, struct error *err)
{
	AUTO(buf) struct buf list = {};
	const char *text = api_param(request, name);

	if (!text)
		return 0;
	for (int i = 0; choices[i]; i++) {
		if (text_equal(text, choices[i])) {
			*value = i;
			return 0;
		}
		buf_printf(&list, "%s%s", i ? ", " : "", choices[i]);
	}
	error_fill(err, -EINVAL, "bad '%s': '%.80s' is not one of its values", name, text);
	return error_hint(err, "use one of %s", buf_text(&list));
}

struct json_writer api_begin_json(struct api_reply *reply)
{
	struct json_writer json = { .out = &reply->body };

	reply->content_type = "application/json";
	jw_object(&json, NULL);
	return json;
}

int api_end_json(struct json_writer *json)
{
	jw_end_object(json);
	buf_add_char(json->out, '\n');
	return 0;
}
