/* POST /ingest: the labels and times are parameters, and the profile is the body or a part of it.
 */
#include "base/text.h"
#include "base/units.h"
#include "push/requests.h"

/* In the order of enum push_encoding, and then the formats that are told from their content. */
static const char *const formats[] = { "pprof",	 "lines",  "trie",	"tree",	      "jfr",
				       "folded", "groups", "collapsed", "speedscope", NULL };

/* SDKs count in seconds or in nanoseconds. As in Pyroscope, the number of digits says which. */
static int read_time(const struct api_request *request, const char *name, int64_t *time,
		     struct error *err)
{
	const char *text = api_param(request, name) ?: "";
	size_t digits = strspn(text, "0123456789");

	if (text[digits] || (digits != 16 && digits != 19))
		return api_param_time(request, name, time, err);
	if (api_param_integer(request, name, 0, INT64_MAX / (digits == 16 ? 2000 : 2), time, err) <
	    0)
		return -EINVAL;
	*time *= digits == 16 ? MICROSECOND : 1;
	return 0;
}

static int read_window(const struct api_request *request, struct window *window, struct error *err)
{
	if (read_time(request, "from", &window->from, err) < 0 ||
	    read_time(request, "until", &window->to, err) < 0)
		return -EINVAL;
	if (window->to && window->to < window->from)
		return error_set(err, -EINVAL, "bad 'until': it is before 'from'");
	return 0;
}

static int read_encoding(const struct api_request *request, struct push *push, struct error *err)
{
	const char *type = text_after(request->content_type ?: "", "binary/octet-stream+") ?: "";
	int format = text_equal(type, "trie") ? ENCODED_AS_TRIE :
		     text_equal(type, "tree") ? ENCODED_AS_TREE :
						ENCODED_AS_FILE;

	if (api_param_choice(request, "format", formats, &format, err) < 0)
		return -EINVAL;
	push->encoding = format <= ENCODED_AS_TREE ? format : ENCODED_AS_FILE;
	return 0;
}

static struct cursor find_part(const struct api_request *request, const char *name)
{
	vec_for_each(part, &request->parts)
		if (text_equal(part->name, name))
			return cursor_over(part->content.data, part->content.size);
	return (struct cursor){};
}

static int read_parts(const struct api_request *request, struct push *push, struct error *err)
{
	struct cursor config = find_part(request, "sample_type_config");
	json_error_t problem = {};

	push->profile = find_part(request, find_part(request, "jfr").at ? "jfr" : "profile");
	push->previous = find_part(request, "prev_profile");
	push->jfr_labels = find_part(request, "labels");
	if (!push->profile.at) {
		error_fill(err, -EINVAL, "the form has no part named 'profile' or 'jfr'");
		return error_hint(err, "send the file as curl -F profile=@FILE does");
	}
	if (!cursor_left(&config))
		return 0;
	push->type_config = json_loadb((const char *)config.at, cursor_left(&config), 0, &problem);
	if (!json_is_object(push->type_config))
		return error_set(err, -EBADMSG, "'sample_type_config' is not a JSON object%s%s",
				 *problem.text ? ": " : "", problem.text);
	return 0;
}

/* Without its own time, an equal push may well be a new one. */
static uint64_t retry_key(const struct api_request *request, const struct push *push)
{
	uint64_t key = hash_bytes(&push->window, sizeof(push->window), 0);

	if (!push->window.from && !push->window.to)
		return 0;
	vec_for_each(param, &request->params)
		key += hash_string(param->value, hash_string(param->name, 0));
	return hash_bytes(push->profile.at, cursor_left(&push->profile), key);
}

int ingest_request_read(const struct api_request *request, struct push *ret, struct error *err)
{
	const char *spy = api_param(request, "spyName");

	if (push_set_name(ret, api_param(request, "name") ?: "", err) < 0)
		return error_wrap(err, "bad 'name'");
	if (read_window(request, &ret->window, err) < 0 || read_encoding(request, ret, err) < 0 ||
	    api_param_number(request, "sampleRate", &ret->sample_rate, err) < 0)
		return -EINVAL;
	if (ret->sample_rate && (ret->sample_rate < 0.001 || ret->sample_rate > 1e9))
		return error_set(err, -EINVAL, "bad 'sampleRate': it must be from 0.001 to 1e9");
	if (spy)
		labels_set(&ret->labels, "pyroscope_spy", spy);
	ret->from_sdk |= spy != NULL;
	ret->units = api_param(request, "units");
	ret->averaged = text_equal(api_param(request, "aggregationType") ?: "", "average");
	ret->profile = cursor_over(request->body, request->body_size);
	if (request->is_form && read_parts(request, ret, err) < 0)
		return error_code(err->code);
	ret->key = retry_key(request, ret);
	return 0;
}
