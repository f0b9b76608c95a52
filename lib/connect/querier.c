#include "connect/querier.h"

#include "connect/calls.h"
#include "connect/types.h"
#include "query/scan.h"

static int list_profile_types(const struct api *api, const struct api_request *request,
			      struct api_reply *reply, struct error *err)
{
	static const struct connect_field schema[] = { WINDOW_FIELDS(1), {} };
	AUTO(connect_request) struct connect_request asked = {};
	struct connect_writer writer;

	if (connect_read(request, schema, &asked, err) < 0)
		return -EINVAL;
	writer = connect_begin_reply(&asked, reply);
	connect_begin_list(&writer, "profileTypes");
	if (connect_add_types(&writer, api->source, err) < 0)
		return error_code(err->code);
	connect_end_list(&writer);
	return connect_end_reply(&writer);
}

/* Drilldown shows its guide to setting up Pyroscope until this says that there is data. */
static int get_profile_stats(const struct api *api, const struct api_request *request,
			     struct api_reply *reply, struct error *err)
{
	AUTO(connect_request) struct connect_request asked = {};
	struct query query = { .window = { request->now - SECOND, request->now },
			       .budget = &request->budget };
	AUTO(scan) struct scan scan = { .query = &query, .window = query.window };
	const struct source_coverage *coverage = &scan.result.coverage;
	struct connect_writer writer;

	if (connect_read(request, (struct connect_field[1]){}, &asked, err) < 0 ||
	    scan_run(api->source, &scan, err) < 0)
		return error_code(err->code);
	writer = connect_begin_reply(&asked, reply);
	connect_add_bool(&writer, 1, "dataIngested", coverage->newest);
	connect_add_integer(&writer, 2, "oldestProfileTime", coverage->oldest / MILLISECOND);
	connect_add_integer(&writer, 3, "newestProfileTime", coverage->newest / MILLISECOND);
	return connect_end_reply(&writer);
}

/* Drilldown warns if it cannot ask for its settings. With none, it uses its defaults. */
static int list_nothing(UNUSED const struct api *api, const struct api_request *request,
			struct api_reply *reply, struct error *err)
{
	AUTO(connect_request) struct connect_request asked = {};
	struct connect_writer writer;

	if (connect_read(request, (struct connect_field[1]){}, &asked, err) < 0)
		return -EINVAL;
	writer = connect_begin_reply(&asked, reply);
	return connect_end_reply(&writer);
}

/* A diff names two selections, and function details a whole stack. */
#define CALL(path, function, ...)                                                                \
	{                                                                                        \
		API_POST, path, function, .access = ACCESS_READ, .max_body = MIB(1), __VA_ARGS__ \
	}

const struct api_route connect_routes[] = {
	CALL(CONNECT_PREFIX "ProfileTypes", list_profile_types),
	CALL(CONNECT_PREFIX "GetProfileStats", get_profile_stats),
	CALL(CONNECT_PREFIX "LabelNames", connect_label_names),
	CALL(CONNECT_PREFIX "LabelValues", connect_label_values),
	CALL(CONNECT_PREFIX "Series", connect_series),
	CALL(CONNECT_PREFIX "SelectSeries", connect_select_series),
	CALL(CONNECT_PREFIX "SelectMergeStacktraces", connect_select_stacktraces),
	CALL(CONNECT_PREFIX "SelectMergeProfile", connect_select_profile),
	CALL(CONNECT_PREFIX "Diff", connect_diff),
	CALL("/settings.v1.SettingsService/Get", list_nothing, .cheap = true),
	CALL("/capabilities.v1.FeatureFlagsService/GetFeatureFlags", list_nothing, .cheap = true),
	{ API_GET, "/pyroscope/render", connect_render,
	  .params = "query from until format max-nodes maxNodes" },
	{ API_GET, "/pyroscope/render-diff", connect_render_diff,
	  .params = "leftQuery leftFrom leftUntil rightQuery rightFrom rightUntil format max-nodes "
		    "maxNodes" },
	{},
};
