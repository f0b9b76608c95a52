/* GET /api/v1/attention: what a person on call should look at first.
 *
 * It measures nothing of its own. It asks the routes that do, keeps the parts of their replies that
 * are bad enough, and passes each on whole. So its words are those of the view that it leads to. */
#include <ctype.h>
#include <jansson.h>

#include "api/header.h"
#include "api/params.h"
#include "api/routes.h"
#include "base/text.h"
#include "base/units.h"
#include "memory/event.h"
#include "query/labels.h"

/* A regression is news for this long after its deploy. */
#define FRESH_RELEASE DAY
#define LONG_STALL    "100ms"
#define STALL_GROUPS  "200"
/* A wait matters once it adds this much to the mean request. */
#define SLOW_REQUEST (20 * MILLISECOND)
/* Each costs several queries, so only the services that wait most are looked into. */
#define MOST_WAITERS 4
/* Deaths, and services by their memory, that are looked through. */
#define MOST_ROWS "200"
/* Any process grows for a while as it starts. Growth is news once it has lasted this long, or will
 * reach a limit this soon, or has added this much to a server. */
#define LONG_GROWTH  (5 * MINUTE)
#define NEAR_LIMIT   HOUR
#define LARGE_GROWTH MIB(100)
/* Of one topic. The topic's own route has the rest. */
#define MOST_CONCERNS 5

struct triage {
	const struct api *api;
	const struct api_request *request;
	struct query query;
	struct query_labels servers; /* the services that answered requests, and how many */
	struct map slow_waits;	     /* those that were told, by wait_key() */
	struct map killed;	     /* for want of memory, likewise */
	bool told_of_run_queue;
	struct json_writer json;
	const char *topic;
	size_t found; /* of that topic */
	size_t unlisted;
};

static void triage_free(struct triage *triage)
{
	query_free(&triage->query);
	query_labels_free(&triage->servers);
	map_free(&triage->slow_waits);
	map_free(&triage->killed);
}
DEFINE_AUTO_VALUE(triage, triage_free);

static const char *text_in(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static double number_in(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static int64_t time_in(const json_t *object, const char *key)
{
	return (int64_t)(number_in(object, key) * SECOND);
}

/* `params` ends with an empty one. */
static int ask(const struct triage *triage, const char *path, const struct api_param *params,
	       json_t **ret, struct error *err)
{
	struct api_request request = { .path = path,
				       .now = triage->request->now,
				       .budget = triage->request->budget };
	AUTO(api_reply) struct api_reply reply = {};
	const struct api_route *route;
	int result;

	for (; params->name; params++)
		vec_push(&request.params, *params);
	result = api_route(NULL, &request, &route, err) ?:
			 route->handler(triage->api, &request, &reply, err);
	vec_free(&request.params);
	if (result == 0)
		*ret = json_loadb(reply.body.data, reply.body.size, 0, NULL);
	return result;
}

/* The request's own window, for ask(). */
#define SAME_WINDOW(triage)                               \
	{ "from", api_param((triage)->request, "from") }, \
	{                                                 \
		"to", api_param((triage)->request, "to")  \
	}
#define SAME_SELECTION(triage)                                 \
	SAME_WINDOW(triage),                                   \
	{                                                      \
		"match", api_param((triage)->request, "match") \
	}

/* `time` is 0 for what went on through the window. */
static void add_concern(struct triage *triage, const char *service, int64_t time,
			const char *summary, const json_t *detail)
{
	struct json_writer *json = &triage->json;
	AUTO_FREE char *text = NULL;

	if (triage->found++ >= MOST_CONCERNS) {
		triage->unlisted++;
		return;
	}
	text = json_dumps(detail, JSON_COMPACT | JSON_REAL_PRECISION(15));
	jw_object(json, NULL);
	jw_string(json, "topic", triage->topic);
	jw_string(json, "service", service);
	jw_time_or_null(json, "time", time);
	jw_string(json, "summary", summary);
	jw_raw(json, "detail", text);
	jw_end_object(json);
}

static int sum_by(struct triage *triage, const struct kind *kind, const char *label,
		  struct query_labels *ret, struct error *err)
{
	triage->query.kind = kind;
	return query_labels(triage->api->source, &triage->query, label, ret, err);
}

static double total_of(const struct query_labels *totals, const char *value)
{
	vec_for_each(total, &totals->list)
		if (text_equal(total->text, value))
			return total->weight;
	return 0;
}

/* Every host has shells and jobs, which matter less than these. So does the daemon, which answers
 * requests only because somebody is looking. */
static bool is_server_or_selected(const struct triage *triage, const char *service)
{
	return selector_mentions(&triage->query.selector, "service") ||
	       (total_of(&triage->servers, service) > 0 && !text_equal(service, "smolderd"));
}

static const char *service_of(const json_t *labelled)
{
	return text_in(json_object_get(labelled, "labels"), "service");
}

/* How many of a service's deaths were of the same sort as one. 0 if a later one was. */
static double count_alike(const json_t *events, size_t index)
{
	const json_t *event = json_array_get(events, index), *other;
	double count = 0;
	size_t i;

	json_array_foreach(events, i, other) {
		if (!text_equal(service_of(event), service_of(other)) ||
		    !text_equal(text_in(event, "event"), text_in(other, "event")))
			continue;
		if (i < index)
			return 0;
		count += number_in(other, "count");
	}
	return count;
}

static void add_deaths(struct triage *triage, const json_t *reply, bool of_servers)
{
	const json_t *events = json_object_get(reply, "events"), *event;
	double unread = number_in(reply, "event_count");
	size_t i;

	json_array_foreach(events, i, event)
		unread -= number_in(event, "count");
	json_array_foreach(events, i, event) {
		const char *service = service_of(event), *story = text_in(event, "summary");
		bool is_kill = text_equal(text_in(event, "event"), EVENT_OOM_KILL);
		double count = count_alike(events, i);
		AUTO(buf) struct buf summary = {};

		if (!count || is_server_or_selected(triage, service) != of_servers)
			continue;
		if (is_kill)
			map_insert(&triage->killed, hash_string(service, 0), NULL);
		buf_printf(&summary, "In `%s`, %c%s", service, tolower(story[0]), story + 1);
		if (count > 1)
			buf_printf(&summary, " That is the last of %s%.0f %s.",
				   unread > 0 ? "at least " : "", count,
				   is_kill ? "OOM kills" : "crashes");
		add_concern(triage, service, time_in(event, "time"), buf_text(&summary), event);
	}
}

static int find_deaths(struct triage *triage, struct error *err)
{
	json_auto_t *reply = NULL;

	if (ask(triage, "/api/v1/events",
		(struct api_param[]){ SAME_SELECTION(triage), { "limit", MOST_ROWS }, {} }, &reply,
		err) < 0)
		return error_code(err->code);
	add_deaths(triage, reply, true);
	add_deaths(triage, reply, false);
	return 0;
}

/* Growth that has ended still explains an OOM kill. */
static bool is_news(const struct triage *triage, const char *service, const json_t *growth)
{
	int64_t lasted = time_in(growth, "to") - time_in(growth, "from");
	const json_t *left = json_object_get(growth, "seconds_to_limit");

	if (map_find(&triage->killed, hash_string(service, 0)))
		return true;
	if (json_is_true(json_object_get(growth, "ended")))
		return false;
	return lasted >= LONG_GROWTH ||
	       (json_is_number(left) && json_number_value(left) <= to_seconds(NEAR_LIMIT)) ||
	       (is_server_or_selected(triage, service) &&
		number_in(growth, "rate") * to_seconds(lasted) >= LARGE_GROWTH);
}

static int find_growth(struct triage *triage, struct error *err)
{
	json_auto_t *reply = NULL;
	const json_t *usage;
	size_t i;

	if (ask(triage, "/api/v1/memory",
		(struct api_param[]){ SAME_SELECTION(triage),
				      { "group_by", "service" },
				      { "limit", MOST_ROWS },
				      {} },
		&reply, err) < 0)
		return error_code(err->code);
	json_array_foreach(json_object_get(reply, "series"), i, usage) {
		const json_t *growth = json_object_get(usage, "growth");
		const char *service = text_in(growth, "service");
		AUTO_FREE char *summary = NULL;

		if (!*service || !is_news(triage, service, growth))
			continue;
		summary = xasprintf("The memory of `%s` %s", service, text_in(growth, "summary"));
		add_concern(triage, service, 0, summary, growth);
	}
	return 0;
}

/* Memory that keeps growing is told under its own topic, with today's figures. */
static bool has_regressed(const json_t *release)
{
	const json_t *verdict = json_object_get(release, "verdict");
	const json_t *findings = json_object_get(verdict, "findings");

	for (size_t i = 0; i < json_array_size(findings); i++)
		if (text_equal(text_in(json_array_get(findings, i), "direction"), "regressed"))
			return true;
	return text_equal(text_in(json_object_get(verdict, "memory"), "verdict"), "more");
}

static int find_regressions(struct triage *triage, struct error *err)
{
	AUTO(query_labels) struct query_labels services = {}, names = {};
	struct window window = triage->query.window;
	json_auto_t *reply = NULL;
	const json_t *releases;

	if (sum_by(triage, KIND_CPU, "service", &services, err) < 0 ||
	    sum_by(triage, KIND_CPU, "release", &names, err) < 0 ||
	    ask(triage, "/api/v1/releases", (struct api_param[]){ {} }, &reply, err) < 0)
		return error_code(err->code);
	releases = json_object_get(reply, "releases");
	for (size_t i = json_array_size(releases); i-- > 0;) {
		const json_t *release = json_array_get(releases, i);
		const char *service = text_in(release, "service"),
			   *name = text_in(release, "release");
		int64_t deployed = time_in(release, "first_seen");
		AUTO_FREE char *summary = NULL;

		if (!has_regressed(release) || deployed < window.from - FRESH_RELEASE ||
		    deployed >= window.to || time_in(release, "last_seen") <= window.from ||
		    total_of(&services, service) <= 0 || total_of(&names, name) <= 0)
			continue;
		summary = xasprintf("`%s` regressed in release %s. %s", service, name,
				    text_in(json_object_get(release, "verdict"), "summary"));
		add_concern(triage, service, deployed, summary, release);
	}
	return 0;
}

static uint64_t wait_key(const char *service, const char *wait)
{
	return hash_string(wait, hash_string(service, 0));
}

/* When CPUs are short, every service waits for one. That is one piece of news. */
static bool is_told_already(struct triage *triage, const char *wait)
{
	bool told = triage->told_of_run_queue;

	if (!text_equal(wait, wait_cause_name(WAIT_RUNQUEUE)))
		return false;
	triage->told_of_run_queue = true;
	return told;
}

/* A service that spends longer on the CPU than on its wait has a profile to read, and no incident.
 */
static int look_into_wait(struct triage *triage, const char *service, struct error *err)
{
	AUTO(selector) struct selector selector = {};
	AUTO(buf) struct buf match = {};
	json_auto_t *reply = NULL;
	const json_t *answer;
	double total;

	if (params_read_selector(triage->request, "match", &selector, err) < 0)
		return -EINVAL;
	selector_require(&selector, "service", service);
	selector_format(&selector, &match);
	if (ask(triage, "/api/v1/waiting",
		(struct api_param[]){ SAME_WINDOW(triage), { "match", buf_text(&match) }, {} },
		&reply, err) < 0)
		return error_code(err->code);
	answer = json_object_get(reply, "answer");
	total = number_in(answer, "total");
	if (total < SLOW_REQUEST * total_of(&triage->servers, service) ||
	    total < number_in(answer, "cpu") || is_told_already(triage, text_in(answer, "wait")))
		return 0;
	add_concern(triage, service, 0, text_in(answer, "summary"), answer);
	map_insert(&triage->slow_waits, wait_key(service, text_in(answer, "wait")), NULL);
	return 0;
}

static int heaviest_first(const void *left, const void *right)
{
	const struct label_total *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: strcmp(a->text, b->text);
}

/* Only a service that answers requests keeps anybody waiting. */
static int find_waits(struct triage *triage, struct error *err)
{
	AUTO(query_labels) struct query_labels calls = {}, blocked = {}, parked = {};
	AUTO_FREE VEC(struct label_total) waiters = {};

	if (!triage->servers.list.count)
		return 0;
	if (sum_by(triage, KIND_REMOTE, "service", &calls, err) < 0 ||
	    sum_by(triage, KIND_OFFCPU, "service", &blocked, err) < 0 ||
	    sum_by(triage, KIND_AWAIT, "service", &parked, err) < 0)
		return error_code(err->code);
	vec_for_each(server, &triage->servers.list) {
		double waited =
			MAX(total_of(&calls, server->text),
			    total_of(&blocked, server->text) + total_of(&parked, server->text));

		if (waited >= SLOW_REQUEST * server->weight &&
		    is_server_or_selected(triage, server->text))
			vec_push(&waiters, { server->text, waited });
	}
	vec_sort(&waiters, heaviest_first);
	for (size_t i = 0; i < MIN(waiters.count, MOST_WAITERS); i++)
		if (look_into_wait(triage, waiters.items[i].text, err) < 0)
			return error_code(err->code);
	return 0;
}

/* Each service's worst is enough to lead to the others. A wait that was told is not told again. */
static int find_stalls(struct triage *triage, struct error *err)
{
	AUTO(map) struct map told = {};
	json_auto_t *reply = NULL;
	json_t *group;
	size_t i;

	if (ask(triage, "/api/v1/stalls",
		(struct api_param[]){ SAME_SELECTION(triage),
				      { "min_duration", LONG_STALL },
				      { "limit", STALL_GROUPS },
				      {} },
		&reply, err) < 0)
		return error_code(err->code);
	json_array_foreach(json_object_get(reply, "groups"), i, group) {
		const json_t *longest = json_object_get(group, "longest");
		const json_t *labels = json_object_get(longest, "labels");
		const char *service = text_in(labels, "service");
		uint64_t key = hash_string(service, 0);
		AUTO(buf) struct buf summary = {};

		if (!is_server_or_selected(triage, service) || map_find(&told, key) ||
		    map_find(&triage->slow_waits, wait_key(service, text_in(labels, "wait"))) ||
		    is_told_already(triage, text_in(longest, "cause")))
			continue;
		map_insert(&told, key, NULL);
		buf_printf(&summary, "`%s` stalled for %s", service,
			   format_duration(number_in(group, "duration") * SECOND).text);
		if (number_in(group, "every") > 0)
			buf_printf(&summary, " every %s",
				   format_duration(number_in(group, "every") * SECOND).text);
		else if (number_in(group, "count") > 1)
			buf_printf(&summary, ", %.0f times", number_in(group, "count"));
		buf_printf(&summary, ". %s", text_in(group, "explanation"));
		add_concern(triage, service, time_in(longest, "start"), buf_text(&summary), group);
	}
	return 0;
}

/* The most urgent first. */
static const struct topic {
	const char *name;
	int (*find)(struct triage *triage, struct error *err);
} topics[] = {
	{ "death", find_deaths },  { "regression", find_regressions }, { "memory", find_growth },
	{ "waiting", find_waits }, { "stall", find_stalls },
};

static int get_attention(const struct api *api, const struct api_request *request,
			 struct api_reply *reply, struct error *err)
{
	AUTO(triage) struct triage triage = { api, request, .query.hide_idle = true };

	if (params_read_query(api, request, &triage.query, err) < 0 ||
	    sum_by(&triage, KIND_REQUESTS, "service", &triage.servers, err) < 0)
		return error_code(err->code);
	triage.json = api_begin_json(reply);
	header_write_window(request->now, &triage.query, &triage.servers.extent.coverage,
			    &triage.json);
	jw_array(&triage.json, "concerns");
	for (size_t i = 0; i < ARRAY_SIZE(topics); i++) {
		triage.topic = topics[i].name;
		triage.found = 0;
		if (topics[i].find(&triage, err) < 0)
			return error_code(err->code);
	}
	jw_end_array(&triage.json);
	jw_int(&triage.json, "unlisted", (int64_t)triage.unlisted);
	return api_end_json(&triage.json);
}

const struct api_route api_attention_routes[] = {
	{ API_GET, "/api/v1/attention", get_attention, .params = "from to match" },
	{},
};
