#include "push/scrape_target.h"

#include <curl/curl.h>

#include "base/text.h"

#define HEAP_PATH "/debug/pprof/heap"

static int refuse(const char *why, struct error *err)
{
	error_fill(err, -EINVAL, "%s", why);
	return error_hint(err, "write SERVICE=ADDRESS, as in shop=127.0.0.1:6060 or "
			       "shop{env=prod}=http://10.0.0.7:6060" HEAP_PATH);
}

/* "" if it has none. The caller frees it. */
static char *url_part(CURLU *url, CURLUPart part)
{
	char *text = NULL;
	char *copy;

	curl_url_get(url, part, &text, part == CURLUPART_PORT ? CURLU_DEFAULT_PORT : 0);
	copy = xstrdup(text ?: "");
	curl_free(text);
	return copy;
}

static int take_url(CURLU *url, struct scrape_target *target, struct error *err)
{
	AUTO_FREE char *scheme = url_part(url, CURLUPART_SCHEME);
	AUTO_FREE char *host = url_part(url, CURLUPART_HOST);
	AUTO_FREE char *port = url_part(url, CURLUPART_PORT);
	AUTO_FREE char *given = url_part(url, CURLUPART_PATH);
	AUTO_FREE char *instance = xasprintf("%s:%s", host, port);
	const char *path =
		text_lists("/ /debug/pprof /debug/pprof/", ' ', given) ? HEAP_PATH : given;

	if (!text_lists("http https", ' ', scheme))
		return refuse("the address must start with http:// or https://, or be HOST:PORT",
			      err);
	curl_url_set(url, CURLUPART_PATH, path, 0);
	target->url = url_part(url, CURLUPART_URL);
	target->shown = xasprintf("%s://%s%s", scheme, instance, path);
	if (!*labels_get(&target->push.labels, "instance"))
		labels_set(&target->push.labels, "instance", instance);
	/* godeltaprof's handlers, such as delta_heap, work out the flows themselves. */
	target->push.is_delta = text_after(path_base(path), "delta_");
	return push_set_label(&target->push, "__name__", path_base(path), err);
}

int scrape_target_parse(const char *text, struct scrape_target *ret, struct error *err)
{
	size_t length = strcspn(text, "{=");
	AUTO_FREE char *address = NULL;
	AUTO_FREE char *name = NULL;
	CURLU *url;
	int result;

	length += text[length] == '{' ? strcspn(text + length, "}") : 0;
	length += strcspn(text + length, "=");
	name = xstrndup(text, length);
	if (!text[length] || strstr(name, "://"))
		return refuse("it does not start with the name of a service and '='", err);
	if (push_set_name(&ret->push, name, err) < 0)
		return error_code(err->code);
	text += length + 1 + strspn(text + length + 1, " \t");
	address = xasprintf("%s%s", strstr(text, "://") ? "" : "http://", text);
	url = curl_url();
	result = !strpbrk(address, " \t") &&
				 curl_url_set(url, CURLUPART_URL, address, 0) == CURLUE_OK ?
			 take_url(url, ret, err) :
			 refuse("what follows '=' is not one address", err);
	curl_url_cleanup(url);
	return result;
}

void scrape_target_free(struct scrape_target *target)
{
	push_free(&target->push);
	free(target->url);
	free(target->shown);
}
