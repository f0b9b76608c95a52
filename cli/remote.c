#include "remote.h"

#include <curl/curl.h>
#include <jansson.h>

#include "base/text.h"
#include "base/version.h"
#include "call.h"

#define CONNECT_SECONDS 10L
#define SILENCE_SECONDS 300L

struct remote {
	CURL *curl;
	char *url;
	struct curl_slist *headers;
	bool has_token;
	char problem[CURL_ERROR_SIZE];
};

static size_t receive(char *data, size_t size, size_t count, void *body)
{
	buf_add(body, data, size * count);
	return size * count;
}

struct remote *remote_new(const char *url, const char *token, const char *ca_file)
{
	struct remote *remote = xcalloc(1, sizeof(*remote));
	AUTO_FREE char *authorization = xasprintf("Authorization: Bearer %s", token);
	CURL *curl = curl_easy_init();

	remote->curl = curl;
	remote->url = xasprintf("%s%s", strstr(url, "://") ? "" : "http://", url);
	while (text_ends_with(remote->url, "/"))
		remote->url[strlen(remote->url) - 1] = '\0';
	remote->has_token = *token;
	remote->headers = curl_slist_append(NULL, "Content-Type: application/octet-stream");
	if (*token)
		remote->headers = curl_slist_append(remote->headers, authorization);

	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, remote->headers);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "smolder/" SMOLDER_VERSION);
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
	curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, SILENCE_SECONDS);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, remote->problem);
	/* A proxy's loopback is not ours, and it must not see the token. */
	if (strstr(remote->url, "://127.") || strstr(remote->url, "://localhost") ||
	    strstr(remote->url, "://[::1]"))
		curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
	if (ca_file)
		curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file);
	return remote;
}

void remote_free(struct remote *remote)
{
	if (!remote)
		return;
	curl_easy_cleanup(remote->curl);
	curl_slist_free_all(remote->headers);
	free(remote->url);
	free(remote);
}

static void set_url(struct remote *remote, const struct api_request *request)
{
	AUTO(buf) struct buf url = {};

	buf_printf(&url, "%s%s", remote->url, request->path);
	vec_for_each(param, &request->params) {
		char *value = curl_easy_escape(remote->curl, param->value, 0);

		buf_printf(&url, "%c%s=%s", param == request->params.items ? '?' : '&', param->name,
			   value);
		curl_free(value);
	}
	curl_easy_setopt(remote->curl, CURLOPT_URL, buf_text(&url));
}

static int unreachable(const struct remote *remote, CURLcode code, struct error *err)
{
	/* What comes before an '@' is a password. */
	const char *at = strrchr(remote->url, '@');

	error_fill(err, -ECONNREFUSED, "cannot reach the daemon at %s: %s",
		   at ? at + 1 : remote->url,
		   code == CURLE_COULDNT_CONNECT || !*remote->problem ? curl_easy_strerror(code) :
									remote->problem);
	if (code == CURLE_PEER_FAILED_VERIFICATION)
		return error_hint(err, "give its certificate with --ca-file");
	if (code == CURLE_GOT_NOTHING && !text_after(remote->url, "https:"))
		return error_hint(err,
				  "if the daemon has --tls-cert, its address starts with https://");
	return error_hint(err, "start smolderd, name it with --server, or open a store with --db");
}

static int refused(const struct remote *remote, long status, struct buf *body, struct error *err)
{
	json_auto_t *reply = json_loadb(buf_text(body), body->size, 0, NULL);

	if (!*text_of(reply, "error")) {
		error_fill(err, -EPROTO, "the server answered with HTTP status %ld", status);
		return error_hint(err, "check that --server names a Smolder daemon");
	}
	error_fill(err, status == 400 ? -EINVAL : -EREMOTEIO, "%s", text_of(reply, "error"));
	if (status == 401 && !remote->has_token)
		return error_hint(err, "set SMOLDER_TOKEN, or use --token-file");
	return error_hint(err, "%s", text_of(reply, "hint"));
}

int remote_send(struct remote *remote, const struct api_request *request, struct api_reply *reply,
		struct error *err)
{
	CURL *curl = remote->curl;
	long status = 0;
	CURLcode code;

	set_url(remote, request);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply->body);
	curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, api_method_name(request->method));
	if (request->method == API_POST) {
		curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body ?: "");
	} else {
		curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
	}
	code = curl_easy_perform(curl);
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	/* The daemon may refuse a large body, and hang up, before all of it is sent. */
	if (status >= 300)
		return refused(remote, status, &reply->body, err);
	if (code != CURLE_OK)
		return unreachable(remote, code, err);
	reply->pending = status == 202;
	return 0;
}
