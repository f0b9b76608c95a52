/* The routes that show fine times: the heatmap, and the flame chart of a past minute. */
#include "api/capture_export.h"
#include "api/header.h"
#include "api/params.h"
#include "api/routes.h"
#include "base/units.h"
#include "formats/json.h"
#include "query/chart.h"
#include "query/scan.h"
#include "report/heatmap.h"

#define LONGEST_CHART (CAPTURE_MAX_SECONDS * SECOND)

static int read_rows(const struct api_request *request, int64_t *rows, struct error *err)
{
	if (api_param_integer(request, "rows", 1, HEATMAP_MAX_ROWS, rows, err) < 0)
		return -EINVAL;
	if (!*rows || 1000 % *rows == 0)
		return 0;
	error_fill(err, -EINVAL, "bad 'rows': %d does not divide a second into whole milliseconds",
		   (int)*rows);
	return error_hint(err, "use 10, 20, 50 or 100");
}

static int write_cells(const struct reply_header *header, const struct heatmap *heatmap,
		       struct api_reply *reply)
{
	struct json_writer json = api_begin_json(reply);

	header_write(header, &json);
	jw_time(&json, "start", heatmap->series.start);
	jw_int(&json, "rows", (int64_t)heatmap->rows);
	jw_array(&json, "columns");
	for (size_t column = 0; column < heatmap->columns; column++) {
		jw_array(&json, NULL);
		for (size_t row = 0; row < heatmap->rows; row++)
			jw_number(&json, NULL, heatmap_cell(heatmap, column, row));
		jw_end_array(&json);
	}
	jw_end_array(&json);
	return api_end_json(&json);
}

static int draw_cells(const struct api_request *request, const struct reply_header *header,
		      const struct heatmap *heatmap, struct api_reply *reply)
{
	AUTO(buf) struct buf title = {};
	AUTO(buf) struct buf subtitle = {};

	buf_printf(&title, "%s ", header->kind->title);
	if (header->query->selector.matchers.count)
		selector_format(&header->query->selector, &title);
	header_describe(header, &subtitle);
	if (header->extent->coverage.coarse)
		buf_add_text(&subtitle, " · data with no fine times is spread evenly");
	reply->content_type = "image/svg+xml";
	heatmap_draw(heatmap, header->kind, api_param(request, "title") ?: buf_text(&title),
		     buf_text(&subtitle), &reply->body);
	return 0;
}

static int get_heatmap(const struct api *api, const struct api_request *request,
		       struct api_reply *reply, struct error *err)
{
	static const char *const choices[] = { "json", "svg", NULL };
	AUTO(query) struct query query = {};
	AUTO(heatmap) struct heatmap heatmap = {};
	struct reply_header header;
	int64_t rows = 0;
	int as_svg = 0;

	if (params_read_query(api, request, &query, err) < 0 ||
	    read_rows(request, &rows, err) < 0 ||
	    api_param_choice(request, "format", choices, &as_svg, err) < 0 ||
	    query_heatmap(api->source, &query, rows, &heatmap, err) < 0)
		return error_code(err->code);
	header = header_of_query(request, &query, &heatmap.series.extent);
	return as_svg ? draw_cells(request, &header, &heatmap, reply) :
			write_cells(&header, &heatmap, reply);
}

/* A window with one end is the minute from there. With none, it is the newest minute stored. */
static int choose_minute(const struct api *api, const struct api_request *request,
			 struct query *query, struct error *err)
{
	AUTO(scan) struct scan recent = { .query = query, .window = query->window };
	struct window *window = &query->window;

	if (!api_param(request, "to") && api_param(request, "from")) {
		window->to = MIN(window->to, window->from + LONGEST_CHART);
	} else if (!api_param(request, "to")) {
		if (scan_run(api->source, &recent, err) < 0)
			return error_code(err->code);
		window->to = recent.result.coverage.range.to;
		window->from = MAX(window->to - LONGEST_CHART, recent.result.coverage.range.from);
	} else if (!api_param(request, "from")) {
		window->from = window->to - LONGEST_CHART;
	}
	if (window->to - window->from <= LONGEST_CHART + MILLISECOND)
		return 0;
	error_fill(err, -EINVAL, "a flame chart covers a minute at most, and the window is %s",
		   format_duration((double)(window->to - window->from)).text);
	return error_hint(err, "give only 'from', for the minute that starts then");
}

static int get_chart(const struct api *api, const struct api_request *request,
		     struct api_reply *reply, struct error *err)
{
	AUTO(capture_export) struct capture_export wanted = {};
	AUTO(query) struct query query = {};
	AUTO(query_chart) struct query_chart chart = {};
	AUTO_FREE char *title = NULL;
	struct json_writer json;

	if (capture_export_read(api, request, &wanted, err) < 0 ||
	    params_read_query(api, request, &query, err) < 0)
		return error_code(err->code);
	query.kind = KIND_WALL;
	if (choose_minute(api, request, &query, err) < 0 ||
	    query_chart(api->source, &query, &chart, err) < 0 ||
	    capture_export_shape(&wanted, chart.capture, err) < 0)
		return error_code(err->code);
	if (!wanted.as_json) {
		title = xasprintf("Always-on samples from %s", format_time(query.window.from).text);
		return capture_export_write(&wanted, chart.capture, title, reply, err);
	}
	json = api_begin_json(reply);
	header_write_window(request->now, &query, &chart.extent.coverage, &json);
	jw_number(&json, "threshold", to_seconds(chart.extent.coverage.period));
	json_add_capture(&json, chart.capture);
	return api_end_json(&json);
}

const struct api_route api_moment_routes[] = {
	{ API_GET, "/api/v1/heatmap", get_heatmap,
	  .params = SELECTION_PARAMS " " FILTER_PARAMS " rows format title" },
	{ API_GET, "/api/v1/chart", get_chart,
	  .params = "kind from to match format value title max_nodes " CODE_PARAMS },
	{},
};
