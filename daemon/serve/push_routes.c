#include "serve/push_routes.h"

#include "api/params.h"
#include "base/text.h"
#include "push/requests.h"
#include "serve/server.h"

struct delivery {
	struct receiver *receiver;
	struct push_sender sender;
	const struct budget *budget;
};

static int post_ingest(const struct api *api, const struct api_request *request,
		       struct api_reply *reply, struct error *err)
{
	struct push_sender sender = sender_of_socket(request->socket);
	struct json_writer json = api_begin_json(reply);
	AUTO(push) struct push push = {};

	if (api_need_store(api, err) < 0 || ingest_request_read(request, &push, err) < 0 ||
	    receiver_take(server_of(api)->receiver, &push, &sender, &request->budget, &json, err) <
		    0)
		return error_code(err->code);
	return api_end_json(&json);
}

static int deliver(void *context, struct push *push, struct error *err)
{
	struct delivery *delivery = context;

	return receiver_take(delivery->receiver, push, &delivery->sender, delivery->budget, NULL,
			     err);
}

static int post_push(const struct api *api, const struct api_request *request,
		     struct api_reply *reply, struct error *err)
{
	struct delivery delivery = { server_of(api)->receiver, sender_of_socket(request->socket),
				     &request->budget };
	bool json = text_after(request->content_type ?: "", "application/json");

	/* The reply is a message with no fields. */
	reply->content_type = json ? "application/json" : "application/proto";
	buf_add_text(&reply->body, json ? "{}" : "");
	return api_need_store(api, err) ?: pusher_request_read(request, deliver, &delivery, err);
}

const struct api_route push_routes[] = {
	{ API_POST, "/ingest", post_ingest, INGEST_PARAMS, ACCESS_WRITE, PUSH_MAX_SIZE,
	  .is_push = true },
	{ API_POST, PUSHER_PREFIX "Push", post_push, NULL, ACCESS_WRITE, PUSH_MAX_SIZE,
	  .is_push = true },
	{},
};
