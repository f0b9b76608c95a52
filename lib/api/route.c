/* Finds the route of a request. */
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
	*ret = search.found;
	return api_check_params(search.found, request, err);
}
