#include "api/status.h"

#include "api/header.h"
#include "api/losses.h"
#include "base/units.h"
#include "base/version.h"
#include "store/store.h"

void status_add_store_warnings(struct json_writer *json, const struct store_status *status)
{
	if (status->error.code) {
		AUTO_FREE char *text =
			xasprintf("the store is failing: %s%s%s", status->error.message,
				  *status->error.hint ? "; " : "", status->error.hint);

		jw_string(json, NULL, text);
	}
	for (enum eviction_sort sort = 0; sort < EVICTION_SORTS; sort++) {
		const struct eviction *eviction = &status->evictions[sort];
		AUTO_FREE char *text = eviction_describe(sort, eviction);

		if (eviction->count &&
		    (sort == EVICTED_HISTORY || sort == EVICTED_IMPORTS || sort == EVICTED_PUSHES))
			jw_string(json, NULL, text);
	}
	if (status->clock_doubt > 0) {
		AUTO_FREE char *text =
			xasprintf("the clock has jumped %s ahead, which retention does not follow",
				  format_duration((double)status->clock_doubt).text);

		jw_string(json, NULL, text);
	}
}

static void add_store(struct json_writer *json, const struct store_status *status)
{
	jw_object(json, "store");
	jw_string(json, "path", status->path);
	jw_string(json, "uuid", status->uuid);
	jw_int(json, "bytes", (int64_t)status->bytes);
	jw_int(json, "format", status->format);
	jw_time_or_null(json, "oldest", status->oldest);
	jw_time_or_null(json, "newest", status->newest);
	jw_string(json, "error", status->error.code ? status->error.message : NULL);
	jw_end_object(json);
}

static void add_no_daemon(struct json_writer *json, const struct store_status *status)
{
	jw_time_or_null(json, "started", 0);
	jw_bool(json, "collecting", false);
	jw_object(json, "settings");
	jw_number(json, "retention", to_seconds(status->retention));
	jw_int(json, "max_size", (int64_t)status->max_size);
	jw_end_object(json);
	jw_array(json, "losses");
	losses_write_store(json, status);
	jw_end_array(json);
	jw_array(json, "warnings");
	status_add_store_warnings(json, status);
	jw_end_array(json);
}

static int get_status(const struct api *api, const struct api_request *request,
		      struct api_reply *reply, UNUSED struct error *err)
{
	struct json_writer json = api_begin_json(reply);
	struct store_status status = {};

	jw_string(&json, "version", SMOLDER_VERSION);
	jw_time(&json, "now", request->now);
	if (api->store) {
		store_get_status(api->store, &status);
		add_store(&json, &status);
	} else {
		jw_string(&json, "store", NULL);
	}
	jw_time_or_null(&json, "last_bucket_end", status.last_bucket_end);
	jw_int(&json, "rollups_pending", (int64_t)status.rollups_pending);
	if (api->daemon)
		api->daemon->write_status(api->daemon->context, &json);
	else
		add_no_daemon(&json, &status);
	return api_end_json(&json);
}

const struct api_route api_status_routes[] = {
	{ API_GET, "/api/v1/status", get_status, .cheap = true },
	{},
};
