/* GET /api/v1/memory, and what a verdict says of memory. */
#include "api/memory.h"

#include <math.h>

#include "api/header.h"
#include "api/params.h"
#include "api/routes.h"
#include "api/series.h"
#include "diff/narrowing.h"
#include "memory/usage.h"

#define DEFAULT_LIMIT 20
#define MAX_LIMIT     1000
/* So many that grow have their heap profiles read. */
#define MAX_HEAPS 8

struct memory_writer {
	const struct api *api;
	const struct query *query;
	struct json_writer json;
	int heaps_left;
};

static void write_window(struct json_writer *json, const char *key, struct window window)
{
	jw_object(json, key);
	jw_time(json, "from", window.from);
	jw_time(json, "to", window.to);
	jw_end_object(json);
}

/* `service` is NULL if its heap profiles were not looked for. */
static void write_heap_and_advice(struct json_writer *json, const char *service,
				  const struct heap_growth *heap)
{
	AUTO(buf) struct buf advice = {};

	if (service)
		heap_growth_advise(heap, service, &advice);
	jw_string(json, "advice", advice.size ? buf_text(&advice) : NULL);
	if (!heap->service) {
		jw_string(json, "heap", NULL);
		return;
	}
	jw_object(json, "heap");
	jw_string(json, "service", heap->service);
	jw_string(json, "function", heap->function);
	jw_string(json, "file", heap->function && *heap->file ? heap->file : NULL);
	jw_number(json, "line", heap->line ?: NAN);
	jw_number(json, "bytes", heap->function ? round(heap->bytes) : NAN);
	write_window(json, "before", heap->before);
	write_window(json, "after", heap->after);
	jw_end_object(json);
}

void jw_memory_comparison(struct json_writer *json, const char *key,
			  const struct memory_comparison *memory)
{
	if (memory->verdict == MEMORY_UNKNOWN && !memory->summary) {
		jw_string(json, key, NULL);
		return;
	}
	jw_object(json, key);
	jw_string(json, "verdict", memory_verdict_name(memory->verdict));
	jw_string(json, "summary", memory->summary);
	jw_bool(json, "is_worse", memory_is_worse(memory));
	jw_string(json, "service", memory->service);
	jw_number(json, "base", round(memory->bytes[BASE]));
	jw_number(json, "target", round(memory->bytes[TARGET]));
	jw_number(json, "rate", round(memory->rate) ?: NAN);
	write_heap_and_advice(json, memory->verdict == MEMORY_GROWING ? memory->service : NULL,
			      &memory->heap);
	jw_int(json, "base_crashes", (int64_t)memory->crashes[BASE]);
	jw_int(json, "target_crashes", (int64_t)memory->crashes[TARGET]);
	jw_int(json, "base_oom_kills", (int64_t)memory->oom_kills[BASE]);
	jw_int(json, "target_oom_kills", (int64_t)memory->oom_kills[TARGET]);
	jw_end_object(json);
}

static int write_growth(struct memory_writer *writer, const struct series *series,
			const struct usage *usage, struct error *err)
{
	const char *service = query_fixed_value(writer->query, "service") ?:
				      labels_get(&series->labels, "service");
	struct json_writer *json = &writer->json;
	bool reads_heap = usage->trend.is_growing && *service && writer->heaps_left-- > 0;
	AUTO(heap_growth) struct heap_growth heap = {};
	AUTO(buf) struct buf summary = {};

	if (reads_heap && heap_find_growth(writer->api->source, writer->query, service,
					   usage->trend.span, &heap, err) < 0)
		return error_code(err->code);
	/* Heap profiles leave the garbage out, so what they show is no warming up. */
	jw_bool(json, "warming_up", usage->is_warming_up && !heap.function);
	if (!usage->trend.is_growing || (usage->is_warming_up && !heap.function)) {
		jw_string(json, "growth", NULL);
		return 0;
	}
	usage_describe_growth(usage, &summary);
	heap_growth_describe(&heap, &summary);
	jw_object(json, "growth");
	jw_string(json, "summary", buf_text(&summary));
	jw_string(json, "service", *service ? service : NULL);
	jw_time(json, "from", usage->trend.span.from);
	jw_time(json, "to", usage->trend.span.to);
	jw_number(json, "rate", round(usage->trend.rate));
	jw_bool(json, "ended", usage->trend.has_ended);
	jw_number(json, "seconds_to_limit", round(usage_time_to_limit(usage)));
	write_heap_and_advice(json, reads_heap ? service : NULL, &heap);
	jw_end_object(json);
	return 0;
}

static void write_sizes(struct json_writer *json, const char *key, const double *sizes,
			size_t count)
{
	jw_array(json, key);
	for (size_t i = 0; i < count; i++)
		jw_number(json, NULL, round(sizes[i]));
	jw_end_array(json);
}

static int write_usage(struct memory_writer *writer, const char *key,
		       const struct query_usage *answer, size_t index, struct error *err)
{
	const struct series *series = &answer->series.list.items[index];
	const struct usage *usage = &answer->list.items[index];
	struct json_writer *json = &writer->json;

	jw_object(json, key);
	jw_labels(json, "labels", &series->labels);
	jw_string(json, "name", series->name);
	jw_number(json, "total", round(series->total));
	jw_number(json, "last", round(usage->last));
	jw_time_or_null(json, "last_seen", usage->last_time);
	jw_number(json, "peak", round(usage->peak));
	jw_number(json, "limit", usage->limit);
	write_sizes(json, "values", series->values, answer->series.covered.count);
	write_sizes(json, "limits", usage->limits, answer->series.covered.count);
	if (write_growth(writer, series, usage, err) < 0)
		return error_code(err->code);
	jw_end_object(json);
	return 0;
}

static int get_memory(const struct api *api, const struct api_request *request,
		      struct api_reply *reply, struct error *err)
{
	AUTO(query) struct query query = {};
	AUTO(query_usage) struct query_usage all = {};
	AUTO(query_usage) struct query_usage parts = {};
	struct memory_writer writer = { api, &query, .heaps_left = MAX_HEAPS };
	int64_t limit = DEFAULT_LIMIT;
	struct reply_header header;
	struct query whole;

	if (params_read_query(api, request, &query, err) < 0 ||
	    api_param_integer(request, "limit", 1, MAX_LIMIT, &limit, err) < 0 ||
	    (!query.group_by.count &&
	     query_group_by(&query, query_fixed_value(&query, "service") ? "pid" : "service", err) <
		     0))
		return error_code(err->code);
	query.kind = KIND_RSS;
	whole = query;
	whole.group_by.count = 0;
	if (query_usage(api->source, &whole, 1, 0, &all, err) < 0 ||
	    query_usage(api->source, &query, limit, 0, &parts, err) < 0)
		return error_code(err->code);
	vec_for_each(part, &parts.list)
		all.list.items[0].is_warming_up &= !part->trend.is_growing || part->is_warming_up;
	header = header_of_query(request, &query, &all.series.extent);
	writer.json = api_begin_json(reply);
	header_write(&header, &writer.json);
	series_write_steps(&writer.json, &parts.series);
	jw_string(&writer.json, "grouped_by", query.group_by.items[0]);
	if (write_usage(&writer, "all", &all, 0, err) < 0)
		return error_code(err->code);
	jw_array(&writer.json, "series");
	for (size_t i = 0; i < parts.list.count; i++)
		if (write_usage(&writer, NULL, &parts, i, err) < 0)
			return error_code(err->code);
	jw_end_array(&writer.json);
	return api_end_json(&writer.json);
}

const struct api_route api_memory_routes[] = {
	{ API_GET, "/api/v1/memory", get_memory,
	  .params = "from to match group_by limit own_code library_code" },
	{},
};
