/* GET /api/v1/holders: who held the locks that a selection waited for. */
#include "query/holders.h"

#include "api/function.h"
#include "api/header.h"
#include "api/params.h"
#include "api/routes.h"
#include "languages/spelling.h"

#define DEFAULT_LIMIT 20

static void write_holder(struct json_writer *json, const struct query *query,
			 const struct lock_holder *holder)
{
	AUTO(buf) struct buf match = {};
	AUTO(buf) struct buf place = {};

	holder_format_selector(query, holder, &match);
	jw_object(json, NULL);
	jw_string(json, "waiter", holder->waiter);
	jw_string(json, "waiter_service", holder->waiter_service);
	jw_string(json, "service", holder->service);
	jw_string(json, "function", holder->frame->name);
	jw_string(json, "place", frame_place(holder->frame, holder->frame->at, &place));
	jw_number(json, "total", holder->waited.weight);
	jw_int(json, "samples", (int64_t)holder->waited.samples);
	jw_string(json, "match", buf_text(&match));
	jw_end_object(json);
}

static int get_holders(const struct api *api, const struct api_request *request,
		       struct api_reply *reply, struct error *err)
{
	AUTO(query) struct query query = {};
	AUTO(query_holders) struct query_holders answer = {};
	int64_t limit = DEFAULT_LIMIT;
	struct reply_header header;
	struct json_writer json;

	if (params_read_query(api, request, &query, err) < 0 ||
	    api_param_integer(request, "limit", 1, FUNCTIONS_MAX_LIMIT, &limit, err) < 0 ||
	    query_holders(api->source, &query, &answer, err) < 0)
		return error_code(err->code);
	header = header_of_query(request, &query, &answer.stacks.extent);
	json = api_begin_json(reply);
	header_write(&header, &json);
	jw_array(&json, "holders");
	for (size_t i = 0; i < MIN(answer.list.count, (size_t)limit); i++)
		write_holder(&json, &query, &answer.list.items[i]);
	jw_end_array(&json);
	jw_int(&json, "holder_count", (int64_t)answer.list.count);
	return api_end_json(&json);
}

const struct api_route api_holder_routes[] = {
	{ API_GET, "/api/v1/holders", get_holders,
	  .params = "from to match own_code library_code limit" },
	{},
};
