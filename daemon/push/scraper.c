#include "push/scraper.h"

#include <curl/curl.h>

#include "base/log.h"
#include "base/monitor.h"
#include "base/text.h"
#include "base/units.h"
#include "base/version.h"
#include "push/scrape_target.h"

/* A CPU profile takes 30 s unless its URL says otherwise. */
#define PATIENCE_SECONDS 60L
/* For all the replies that are being received. */
#define MAX_HELD MIB(128)

struct scrape {
	struct scraper *scraper;
	struct scrape_target target;
	CURL *curl;
	int64_t due; /* on the monotonic clock; INT64_MAX while it is being fetched */
	int64_t began;
	struct buf body;
	char problem[CURL_ERROR_SIZE];

	/* Under the monitor. */
	uint64_t successes, failures;
	int64_t last_success;
	struct error error; /* of the last attempt */
};

struct scraper {
	struct receiver *receiver;
	const struct options *options;
	VEC(struct scrape) scrapes;
	CURLM *transfers;
	size_t held;
	pthread_t thread;
	_Atomic bool running;
	struct monitor monitor;
};

static size_t receive(char *data, size_t size, size_t count, void *context)
{
	struct scrape *scrape = context;

	if (scrape->body.size + size * count > PUSH_MAX_SIZE || scrape->scraper->held > MAX_HELD)
		return 0;
	buf_add(&scrape->body, data, size * count);
	scrape->scraper->held += size * count;
	return size * count;
}

static void prepare(struct scrape *scrape)
{
	CURL *curl = scrape->curl = curl_easy_init();

	curl_easy_setopt(curl, CURLOPT_URL, scrape->target.url);
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
	curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "smolderd/" SMOLDER_VERSION);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 10L);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, PATIENCE_SECONDS);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, scrape);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, scrape->problem);
	curl_easy_setopt(curl, CURLOPT_PRIVATE, scrape);
}

static int check_reply(struct scrape *scrape, CURLcode code, struct error *err)
{
	long status = 0;

	curl_easy_getinfo(scrape->curl, CURLINFO_RESPONSE_CODE, &status);
	if (code == CURLE_WRITE_ERROR)
		return error_set(err, -E2BIG, "the reply is larger than the limit of %s",
				 format_size(PUSH_MAX_SIZE).text);
	if (code != CURLE_OK)
		return error_set(err, -EIO, "%s",
				 code == CURLE_COULDNT_CONNECT || !*scrape->problem ?
					 curl_easy_strerror(code) :
					 scrape->problem);
	if (status == 200)
		return 0;
	error_fill(err, -EIO, "it answered with the status %ld", status);
	if (status / 100 == 3)
		return error_hint(err, "redirects are not followed, so name the final address");
	return status == 404 ? error_hint(err, "does the program import net/http/pprof?") : -EIO;
}

/* The profile is dated by this host's clock, so that a wrong one on the target does no harm. */
static int take_reply(struct scraper *scraper, struct scrape *scrape, struct error *err)
{
	struct budget budget = budget_start(MINUTE, scraper->options->import_memory);
	struct push *push = &scrape->target.push;
	char *address = NULL;
	struct push_sender sender;

	curl_easy_getinfo(scrape->curl, CURLINFO_PRIMARY_IP, &address);
	sender = sender_of_address(address ?: "");
	push->profile = cursor_over(scrape->body.data, scrape->body.size);
	push->window.to = clock_wall();
	push->session = hash_string(scrape->target.url, 0);
	return receiver_take(scraper->receiver, push, &sender, &budget, NULL, err);
}

static void note_outcome(struct scraper *scraper, struct scrape *scrape, const struct error *err)
{
	HOLD(&scraper->monitor);

	if (err->code && !text_equal(err->message, scrape->error.message))
		log_warning(err, "cannot scrape %s", scrape->target.shown);
	else if (!err->code && scrape->error.code)
		log_info("scraping %s works again", scrape->target.shown);
	scrape->error = *err;
	scrape->failures += err->code != 0;
	scrape->successes += err->code == 0;
	scrape->last_success = err->code ? scrape->last_success : clock_wall();
}

static void finish(struct scraper *scraper, CURL *curl, CURLcode code)
{
	struct scrape *scrape = NULL;
	struct error err = {};

	curl_easy_getinfo(curl, CURLINFO_PRIVATE, &scrape);
	if (check_reply(scrape, code, &err) == 0 && take_reply(scraper, scrape, &err) == 0)
		err = (struct error){};
	note_outcome(scraper, scrape, &err);
	curl_multi_remove_handle(scraper->transfers, curl);
	scraper->held -= scrape->body.size;
	buf_free(&scrape->body);
	scrape->due = MAX(scrape->began + scraper->options->scrape_interval, clock_monotonic());
}

/* Returns when the next is due. */
static int64_t begin_those_due(struct scraper *scraper, int64_t now)
{
	int64_t next = now + MINUTE;

	vec_for_each(scrape, &scraper->scrapes) {
		if (scrape->due <= now) {
			scrape->began = scrape->due;
			scrape->due = INT64_MAX;
			curl_multi_add_handle(scraper->transfers, scrape->curl);
		}
		next = MIN(next, scrape->due);
	}
	return next;
}

static void *run(void *context)
{
	struct scraper *scraper = context;
	int count;

	while (scraper->running) {
		int64_t now = clock_monotonic();
		int64_t wait = begin_those_due(scraper, now) - now;

		curl_multi_poll(scraper->transfers, NULL, 0, (int)(wait / MILLISECOND) + 1, NULL);
		curl_multi_perform(scraper->transfers, &count);
		for (CURLMsg *done; (done = curl_multi_info_read(scraper->transfers, &count));)
			finish(scraper, done->easy_handle, done->data.result);
	}
	return NULL;
}

/* The first fetches are spread over the interval, so that the rest are too. */
int scraper_start(struct receiver *receiver, const struct options *options, struct scraper **ret,
		  struct error *err)
{
	size_t count = options->scrapes.count;
	struct scraper *scraper;

	if (!count)
		return 0;
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
		return error_set(err, -EIO, "cannot start libcurl");
	*ret = scraper = xmalloc(sizeof(*scraper));
	*scraper = (struct scraper){ receiver, options, .transfers = curl_multi_init(),
				     .monitor = MONITOR_INIT };
	vec_resize(&scraper->scrapes, count);
	for (size_t i = 0; i < count; i++) {
		struct scrape *scrape = &scraper->scrapes.items[i];

		if (scrape_target_parse(options->scrapes.items[i], &scrape->target, err) < 0)
			return error_code(err->code);
		scrape->scraper = scraper;
		scrape->due =
			clock_monotonic() + options->scrape_interval / (int64_t)count * (int64_t)i;
		prepare(scrape);
	}
	scraper->running = true;
	scraper->thread = thread_start("scrape", run, scraper);
	return 0;
}

static void write_scrapes(struct scraper *scraper, struct json_writer *json)
{
	HOLD(&scraper->monitor);

	vec_for_each(scrape, &scraper->scrapes) {
		jw_object(json, NULL);
		jw_string(json, "service", labels_get(&scrape->target.push.labels, "service"));
		jw_string(json, "url", scrape->target.shown);
		jw_int(json, "successes", (int64_t)scrape->successes);
		jw_int(json, "failures", (int64_t)scrape->failures);
		if (scrape->last_success)
			jw_time(json, "last", scrape->last_success);
		else
			jw_string(json, "last", NULL);
		jw_string(json, "error", scrape->error.code ? scrape->error.message : NULL);
		jw_end_object(json);
	}
}

void scraper_add_status(struct scraper *scraper, struct json_writer *json)
{
	jw_array(json, "scrapes");
	if (scraper)
		write_scrapes(scraper, json);
	jw_end_array(json);
}

/* Where `json` is not NULL, it gets a warning for each. */
static size_t visit_failing(struct scraper *scraper, struct json_writer *json)
{
	size_t count = 0;
	HOLD(&scraper->monitor);

	vec_for_each(scrape, &scraper->scrapes) {
		const struct error *why = &scrape->error;
		AUTO_FREE char *text = NULL;

		count += why->code != 0;
		if (!why->code || !json)
			continue;
		text = xasprintf("cannot scrape %s: %s%s%s", scrape->target.shown, why->message,
				 *why->hint ? "; " : "", why->hint);
		jw_string(json, NULL, text);
	}
	return count;
}

void scraper_add_warnings(struct scraper *scraper, struct json_writer *json)
{
	if (scraper)
		visit_failing(scraper, json);
}

size_t scraper_count_failing(struct scraper *scraper)
{
	return scraper ? visit_failing(scraper, NULL) : 0;
}

void scraper_stop(struct scraper *scraper)
{
	if (!scraper || !scraper->running)
		return;
	scraper->running = false;
	curl_multi_wakeup(scraper->transfers);
	pthread_join(scraper->thread, NULL);
}

void scraper_free(struct scraper *scraper)
{
	if (!scraper)
		return;
	scraper_stop(scraper);
	vec_for_each(scrape, &scraper->scrapes) {
		if (scrape->due == INT64_MAX)
			curl_multi_remove_handle(scraper->transfers, scrape->curl);
		curl_easy_cleanup(scrape->curl);
		scrape_target_free(&scrape->target);
		buf_free(&scrape->body);
	}
	curl_multi_cleanup(scraper->transfers);
	vec_free(&scraper->scrapes);
	free(scraper);
}
