/* Finds the route of a request, and checks the names of its parameters. */
#include "api/api.h"
#include "base/text.h"

struct route_search {
	struct api_request *request;
	const struct api_route *found, *other_method;
	struct suggestion path;
};

static bool match_path(const char *pattern, struct api_request *request)
{
	const char *path = request->path;

	request->argument[0] = '\0';
	for (; *pattern; pattern++) {
		size_t length = strcspn(path, "/");

		if (*pattern == '*' && length > 0 && length < sizeof(request->argument)) {
			*(char *)mempcpy(request->argument, path, length) = '\0';
			path += length;
		} else if (*pattern != *path++) {
			return false;
		}
	}
	return !*path;
}

static void search_tables(const struct api_route *const *tables, struct route_search *search)
{
	for (; tables && *tables; tables++) {
		for (const struct api_route *at = *tables; at->path && !search->found; at++) {
			if (!match_path(at->path, search->request))
				suggestion_offer(&search->path, at->path);
			else if (at->method == search->request->method)
				search->found = at;
			else
				search->other_method = at;
		}
	}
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

int api_route(const struct api_route *const *more_tables, struct api_request *request,
	      const struct api_route **ret, struct error *err)
{
	struct route_search search = { .request = request, .path.typed = request->path };

	search_tables(api_tables, &search);
	search_tables(more_tables, &search);
	if (!search.found && search.other_method) {
		error_fill(err, -EPROTOTYPE, "wrong method for %.200s", request->path);
		return error_hint(err, "use %s", api_method_name(search.other_method->method));
	}
	if (!search.found) {
		error_fill(err, -ENOENT, "there is no route %.200s", request->path);
		if (search.path.best)
			return error_hint(err, "did you mean %s?", search.path.best);
		return error_hint(err, "/api/v1/openapi.json lists the routes");
	}
	vec_for_each(param, &request->params)
		if (check_param(search.found, request, param, err) < 0)
			return -EINVAL;
	*ret = search.found;
	return 0;
}
