#include "api/imports.h"

#include <math.h>

#include "api/header.h"
#include "api/params.h"
#include "base/text.h"
#include "base/units.h"

#define DEFAULT_LIMIT 100
#define MAX_LIMIT     10000

/* A time such as "now" is later at each try. With no key to go by, the same request within this
 * time is taken for a retry. */
#define RETRY_SPAN (10 * MINUTE)

struct import_note import_note_of(const struct api_request *request)
{
	uint64_t params = 0;

	/* Added up, so that their order does not matter. */
	vec_for_each(param, &request->params)
		if (param->value && *param->value && !text_equal(param->name, "name"))
			params += hash_string(param->value, hash_string(param->name, 0));
	return (struct import_note){ hash_bytes(request->body ?: "", request->body_size, params),
				     .within = api_param(request, "key") ? 0 : RETRY_SPAN,
				     .name = api_param(request, "name") };
}

struct import_filter {
	struct selector selector;
	const struct budget *budget;
};

static int matches(void *context, const struct labels *labels, struct error *err)
{
	struct import_filter *filter = context;

	return budget_check(filter->budget, 0, err) ?:
		       selector_matches(&filter->selector, labels, filter->budget, err);
}

static void write_import(const struct stored_import *import, struct json_writer *json)
{
	jw_object(json, NULL);
	jw_int(json, "id", import->id);
	jw_string(json, "name", import->name);
	jw_time(json, "stored", import->stored_at);
	jw_time(json, "time", import->start);
	jw_number(json, "duration", to_seconds(import->length));
	jw_labels(json, "labels", &import->labels);
	jw_number(json, "capture", import->capture ? (double)import->capture : NAN);
	jw_array(json, "kinds");
	vec_for_each(total, &import->totals) {
		jw_object(json, NULL);
		jw_string(json, "kind", total->kind->name);
		jw_string(json, "unit", total->kind->unit);
		jw_number(json, "total", total->sum.weight);
		jw_int(json, "samples", (int64_t)total->sum.samples);
		jw_end_object(json);
	}
	jw_end_array(json);
	jw_end_object(json);
}

static int find_imports(const struct api *api, const struct api_request *request,
			struct import_filter *filter, struct stored_imports *imports,
			struct error *err)
{
	struct import_search search = { { 0, INT64_MAX }, .keep = matches, .context = filter };
	int64_t limit = DEFAULT_LIMIT;

	if (api_param_time(request, "from", &search.window.from, err) < 0 ||
	    api_param_time(request, "to", &search.window.to, err) < 0 ||
	    params_check_window(search.window, "from", "to", err) < 0 ||
	    params_read_selector(request, "match", &filter->selector, err) < 0 ||
	    api_param_integer(request, "limit", 1, MAX_LIMIT, &limit, err) < 0)
		return error_code(err->code);
	search.limit = (size_t)limit;
	return api->store ? store_list_imports(api->store, &search, imports, err) : 0;
}

static int get_imports(const struct api *api, const struct api_request *request,
		       struct api_reply *reply, struct error *err)
{
	AUTO(stored_imports) struct stored_imports imports = {};
	struct import_filter filter = { .budget = &request->budget };
	int result = find_imports(api, request, &filter, &imports, err);
	struct json_writer json;

	selector_free(&filter.selector);
	if (result < 0)
		return result;
	json = api_begin_json(reply);
	jw_array(&json, "imports");
	vec_for_each(import, &imports.list)
		write_import(import, &json);
	jw_end_array(&json);
	jw_bool(&json, "more", imports.more);
	return api_end_json(&json);
}

static int delete_import(const struct api *api, const struct api_request *request,
			 struct api_reply *reply, struct error *err)
{
	struct json_writer json;
	int64_t id;

	if (parse_integer(request->argument, 1, INT64_MAX, &id, err) < 0)
		return error_wrap(err, "bad id of an import");
	if (api_need_store(api, err) < 0 || store_delete_import(api->store, id, err) < 0)
		return error_code(err->code);
	json = api_begin_json(reply);
	jw_int(&json, "deleted", id);
	return api_end_json(&json);
}

const struct api_route api_stored_import_routes[] = {
	{ API_GET, "/api/v1/imports", get_imports, .params = "from to match limit" },
	{ API_DELETE, "/api/v1/imports/*", delete_import, .access = ACCESS_WRITE },
	{},
};
