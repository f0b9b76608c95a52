/* Pyroscope's PushRequest: a list of series, each with its labels and with pprof files. */
#include <resolv.h>

#include "base/protobuf.h"
#include "base/text.h"
#include "push/requests.h"

enum { REQUEST_SERIES = 1, SERIES_LABEL = 1, SERIES_SAMPLE = 2 };

struct pusher_call {
	push_taker *take;
	void *context;
	struct error first; /* refusal */
};

/* A sample's id makes its bytes unlike those of an equal profile, but not those of a retry. */
static void take_sample(struct pusher_call *call, struct push *push, struct cursor profile,
			struct cursor id)
{
	struct error err = {};

	/* Pyroscope's name for a service that has none. */
	if (!*labels_get(&push->labels, "service"))
		labels_set(&push->labels, "service", "unknown_service");
	push->profile = profile;
	push->key = hash_bytes(profile.at, cursor_left(&profile),
			       hash_bytes(id.at, cursor_left(&id), labels_hash(&push->labels)));
	push->key = cursor_left(&id) ? push->key : 0;
	if (call->take(call->context, push, &err) < 0 && !call->first.code)
		call->first = err;
}

static int check_whole(const struct cursor *message, struct error *err)
{
	if (!message->failed)
		return 0;
	return error_set(err, -EINVAL, "the request is not a PushRequest in protobuf");
}

/* A label and a sample are each a message with two fields of bytes. */
static int read_pair(struct cursor message, struct cursor pair[static 2], struct error *err)
{
	struct pb_field field;

	pair[0] = pair[1] = cursor_over(NULL, 0);
	while (pb_next(&message, &field))
		if (field.number == 1 || field.number == 2)
			pair[field.number - 1] = field.bytes;
	return check_whole(&message, err);
}

static int take_label(struct push *push, const struct cursor pair[static 2], struct error *err)
{
	AUTO_FREE char *name = xstrndup((const char *)pair[0].at, cursor_left(&pair[0]));
	AUTO_FREE char *value = xstrndup((const char *)pair[1].at, cursor_left(&pair[1]));

	return push_set_label(push, name, value, err);
}

static int read_binary_series(struct pusher_call *call, struct cursor series, struct error *err)
{
	AUTO(push) struct push push = {};
	struct cursor labels = series, pair[2];
	struct pb_field field;

	while (pb_next(&labels, &field))
		if (field.number == SERIES_LABEL &&
		    (read_pair(field.bytes, pair, err) < 0 || take_label(&push, pair, err) < 0))
			return error_code(err->code);
	if (check_whole(&labels, err) < 0)
		return -EINVAL;
	while (pb_next(&series, &field)) {
		if (field.number != SERIES_SAMPLE)
			continue;
		if (read_pair(field.bytes, pair, err) < 0)
			return -EINVAL;
		take_sample(call, &push, pair[0], pair[1]);
	}
	return 0;
}

static int read_binary(struct pusher_call *call, struct cursor body, struct error *err)
{
	struct pb_field field;

	while (pb_next(&body, &field))
		if (field.number == REQUEST_SERIES &&
		    read_binary_series(call, field.bytes, err) < 0)
			return error_code(err->code);
	return check_whole(&body, err);
}

/* Protobuf's JSON mapping lets base64 be URL-safe, and lack its padding. */
static int decode_base64(const char *text, struct buf *out, struct error *err)
{
	AUTO(buf) struct buf standard = {};
	int size;

	for (; *text; text++)
		if (*text != '\n' && *text != '\r')
			buf_add(&standard, *text == '-' ? "+" : *text == '_' ? "/" : text, 1);
	while (standard.size % 4)
		buf_add_char(&standard, '=');
	size = b64_pton(buf_text(&standard), (unsigned char *)buf_reserve(out, standard.size),
			standard.size);
	if (size < 0)
		return error_set(err, -EINVAL, "'rawProfile' is not base64");
	out->size = (size_t)size;
	return 0;
}

static int refuse_json(const json_error_t *problem, struct error *err)
{
	return error_set(err, -EINVAL, "the request is not a PushRequest in JSON: %s",
			 problem->text);
}

static int read_json_sample(struct pusher_call *call, struct push *push, json_t *sample,
			    struct error *err)
{
	const char *text = "", *id = "";
	AUTO(buf) struct buf profile = {};
	json_error_t problem;

	if (json_unpack_ex(sample, &problem, 0, "{s?s s?s s?s}", "rawProfile", &text, "raw_profile",
			   &text, "ID", &id) < 0)
		return refuse_json(&problem, err);
	if (decode_base64(text, &profile, err) < 0)
		return -EINVAL;
	take_sample(call, push, cursor_over(profile.data, profile.size),
		    cursor_over(id, strlen(id)));
	return 0;
}

static int read_json_series(struct pusher_call *call, json_t *series, struct error *err)
{
	json_t *labels = NULL, *samples = NULL, *item;
	AUTO(push) struct push push = {};
	json_error_t problem;
	size_t i;

	if (json_unpack_ex(series, &problem, 0, "{s?[] s?[] s?o s?o}", "labels", "samples",
			   "labels", &labels, "samples", &samples) < 0)
		return refuse_json(&problem, err);
	json_array_foreach(labels, i, item) {
		const char *name = "", *value = "";

		if (json_unpack_ex(item, &problem, 0, "{s?s s?s}", "name", &name, "value", &value) <
		    0)
			return refuse_json(&problem, err);
		if (push_set_label(&push, name, value, err) < 0)
			return error_code(err->code);
	}
	json_array_foreach(samples, i, item)
		if (read_json_sample(call, &push, item, err) < 0)
			return error_code(err->code);
	return 0;
}

static int read_json(struct pusher_call *call, struct cursor body, struct error *err)
{
	json_error_t problem;
	json_auto_t *request = json_loadb((const char *)body.at, cursor_left(&body), 0, &problem);
	json_t *series;
	size_t i;

	if (!request || json_unpack_ex(request, &problem, 0, "{s?[]}", "series") < 0)
		return refuse_json(&problem, err);
	json_array_foreach(json_object_get(request, "series"), i, series)
		if (read_json_series(call, series, err) < 0)
			return error_code(err->code);
	return 0;
}

int pusher_request_read(const struct api_request *request, push_taker *take, void *context,
			struct error *err)
{
	struct cursor body = cursor_over(request->body, request->body_size);
	const char *type = request->content_type ?: "";
	struct pusher_call call = { .take = take, .context = context };
	int result;

	if (text_after(type, "application/json")) {
		result = read_json(&call, body, err);
	} else if (text_after(type, "application/proto")) {
		result = read_binary(&call, body, err);
	} else {
		error_fill(err, -EINVAL, "a push cannot have the Content-Type '%.80s'", type);
		return error_hint(err, "use the Connect protocol's application/proto or "
				       "application/json, and not gRPC");
	}
	if (result == 0 && call.first.code)
		*err = call.first;
	return result ?: call.first.code;
}
