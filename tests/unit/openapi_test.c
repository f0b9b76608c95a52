/* openapi.json names exactly the routes and parameters that the dispatcher knows. */
#include "serve/openapi.h"

#include "base/text.h"
#include "serve/server.h"
#include "test.h"

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void list_route(const struct api_route *route, text_vec *lines)
{
	AUTO_FREE char *operation = xasprintf(
		"%s %s", (const char *[]){ "get", "post", "delete" }[route->method], route->path);
	AUTO_FREE char *names = xstrdup(route->params ?: "");
	char *rest = names;

	vec_push(lines, xasprintf("%s%s%s", operation, route->max_body ? " with a body" : "",
				  route->access == ACCESS_PUBLIC ? " for anyone" : ""));
	for (char *name; (name = strsep(&rest, " ")) && *name;)
		vec_push(lines, xasprintf("%s ?%s", operation, name));
}

static void list_routes(const struct api_route *const *tables, text_vec *lines)
{
	for (; *tables; tables++)
		for (const struct api_route *route = *tables; route->path; route++)
			list_route(route, lines);
}

static const char *member_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static char *with_stars(const char *method, const char *path)
{
	AUTO(buf) struct buf out = {};

	buf_printf(&out, "%s ", method);
	for (; *path; path++) {
		buf_add_char(&out, *path == '{' ? '*' : *path);
		path += *path == '{' ? strcspn(path, "}") : 0;
	}
	return buf_take(&out);
}

static void list_operation(const json_t *shared, const char *name, const json_t *operation,
			   text_vec *lines)
{
	const json_t *security = json_object_get(operation, "security");
	json_t *parameter;
	size_t i;

	vec_push(lines, xasprintf("%s%s%s", name,
				  json_object_get(operation, "requestBody") ? " with a body" : "",
				  security && !json_array_size(security) ? " for anyone" : ""));
	json_array_foreach(json_object_get(operation, "parameters"), i, parameter) {
		const json_t *real =
			json_object_get(shared, path_base(member_text(parameter, "$ref"))) ?:
				parameter;
		bool repeats =
			text_equal(member_text(json_object_get(real, "schema"), "type"), "array");

		assert_true(*member_text(real, "description"));
		if (text_equal(member_text(real, "in"), "query"))
			vec_push(lines, xasprintf("%s ?%s%s", name, member_text(real, "name"),
						  repeats ? "+" : ""));
	}
}

static void list_document(text_vec *lines)
{
	json_auto_t *document = json_loads(openapi_document, JSON_REJECT_DUPLICATES, NULL);
	json_t *shared = json_object_get(json_object_get(document, "components"), "parameters");
	const char *path, *method;
	json_t *item, *operation;

	assert_non_null(document);
	json_object_foreach(json_object_get(document, "paths"), path, item) {
		json_object_foreach(item, method, operation) {
			AUTO_FREE char *name = with_stars(method, path);

			list_operation(shared, name, operation, lines);
		}
	}
}

static size_t report_missing(const text_vec *wanted, text_vec *present, const char *from)
{
	size_t missing = 0;

	vec_sort(present, compare_texts);
	vec_for_each(line, wanted) {
		if (present->count &&
		    bsearch(line, present->items, present->count, sizeof(*line), compare_texts))
			continue;
		print_error("missing from %s: %s\n", from, *line);
		missing++;
	}
	return missing;
}

static void free_lines(text_vec *lines)
{
	vec_for_each(line, lines)
		free(*line);
	vec_free(lines);
}

static void the_document_and_the_routes_agree(UNUSED void **state)
{
	text_vec served = {}, described = {};
	size_t missing;

	list_route(&(struct api_route){ API_GET, "/", .access = ACCESS_PUBLIC }, &served);
	list_routes(api_tables, &served);
	list_routes(server_tables, &served);
	list_document(&described);
	missing = report_missing(&served, &described, "daemon/serve/openapi.json") +
		  report_missing(&described, &served, "the routes");
	free_lines(&served);
	free_lines(&described);
	assert_int_equal(missing, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(the_document_and_the_routes_agree) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
