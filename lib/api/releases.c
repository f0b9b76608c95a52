/* GET and POST /api/v1/releases. */
#include "store/releases.h"

#include <jansson.h>

#include "api/header.h"
#include "api/params.h"
#include "api/routes.h"
#include "base/text.h"

#define MAX_BODY KIB(8)

struct listing {
	struct source_releases releases;
	struct announcements announcements;
	struct stored_verdicts verdicts;
};

static void listing_free(struct listing *listing)
{
	source_releases_free(&listing->releases);
	announcements_free(&listing->announcements);
	stored_verdicts_free(&listing->verdicts);
}
DEFINE_AUTO_VALUE(listing, listing_free);

static uint64_t key_of(const char *service, const char *release)
{
	return hash_string(release, hash_string(service, 0));
}

/* A release that is announced but has not run yet is listed too, last. */
static void add_unseen(struct listing *listing)
{
	AUTO(map) struct map listed = {};
	bool added;

	vec_for_each(release, &listing->releases.list)
		map_insert(&listed, key_of(release->service, release->release), NULL);
	vec_for_each(announcement, &listing->announcements.list) {
		map_insert(&listed, key_of(announcement->service, announcement->version), &added);
		if (added)
			vec_push(&listing->releases.list,
				 { .service = xstrdup(announcement->service),
				   .release = xstrdup(announcement->version) });
	}
}

static void write_release(const struct source_release *release,
			  const struct announcement *announcement,
			  const struct stored_verdict *verdict, struct json_writer *json)
{
	jw_object(json, NULL);
	jw_string(json, "service", release->service);
	jw_string(json, "release", release->release);
	jw_time_or_null(json, "first_seen", release->first_seen);
	jw_time_or_null(json, "last_seen", release->last_seen);
	jw_bool(json, "announced", announcement);
	jw_time_or_null(json, "announced_at", announcement ? announcement->since : 0);
	jw_number(json, "cpu", release->cpu.weight);
	jw_int(json, "samples", (int64_t)release->cpu.samples);
	jw_raw(json, "verdict", verdict ? verdict->report : "null");
	jw_end_object(json);
}

static int write_listing(const struct listing *listing, struct api_reply *reply)
{
	struct json_writer json = api_begin_json(reply);
	AUTO(map) struct map announced = {};
	AUTO(map) struct map judged = {};

	vec_for_each(announcement, &listing->announcements.list)
		map_insert(&announced, key_of(announcement->service, announcement->version), NULL)
			->pointer = announcement;
	vec_for_each(verdict, &listing->verdicts.list)
		map_insert(&judged, key_of(verdict->service, verdict->release), NULL)->pointer =
			verdict;
	jw_array(&json, "releases");
	vec_for_each(release, &listing->releases.list) {
		uint64_t key = key_of(release->service, release->release);

		write_release(release, map_pointer(&announced, key), map_pointer(&judged, key),
			      &json);
	}
	jw_end_array(&json);
	return api_end_json(&json);
}

static int get_releases(const struct api *api, const struct api_request *request,
			struct api_reply *reply, struct error *err)
{
	AUTO(listing) struct listing listing = {};
	const char *service = api_param(request, "service");

	if (source_list_releases(api->source, service, &listing.releases, err) < 0)
		return error_code(err->code);
	if (api->store &&
	    (store_list_announcements(api->store, service, &listing.announcements, err) < 0 ||
	     store_list_verdicts(api->store, service, &listing.verdicts, err) < 0))
		return error_code(err->code);
	add_unseen(&listing);
	return write_listing(&listing, reply);
}

static int read_body(const struct api_request *request, json_t **ret, struct error *err)
{
	json_error_t problem;
	const char *key;
	json_t *value;

	if (!request->body_size)
		return 0;
	*ret = json_loadb(request->body, request->body_size, JSON_REJECT_DUPLICATES, &problem);
	if (!json_is_object(*ret)) {
		error_fill(err, -EINVAL, "the body is not a JSON object%s%s", *ret ? "" : ": ",
			   *ret ? "" : problem.text);
		return error_hint(
			err,
			"send {\"service\":\"api\",\"release\":\"1.4.0\"}, or those as parameters");
	}
	json_object_foreach(*ret, key, value) {
		if (!text_equal(key, "service") && !text_equal(key, "release") &&
		    !text_equal(key, "version")) {
			error_fill(err, -EINVAL, "the body has an unknown member '%.80s'", key);
			return error_hint(err, "it takes service and release");
		}
		if (!json_is_string(value))
			return error_set(err, -EINVAL, "'%s' in the body is not a string", key);
	}
	return 0;
}

static const char *find_field(const struct api_request *request, const json_t *body,
			      const char *name)
{
	return api_param(request, name) ?: json_string_value(json_object_get(body, name));
}

static int check_field(const char *name, const char *value, struct error *err)
{
	if (!value || !*value) {
		error_fill(err, -EINVAL, "'%s' is missing", name);
		return error_hint(err,
				  "give service=api and release=1.4.0, or the same as a JSON body");
	}
	if (strlen(value) > LABEL_VALUE_MAX)
		return error_set(err, -EINVAL, "'%s' is longer than %d bytes", name,
				 LABEL_VALUE_MAX);
	return 0;
}

static int post_release(const struct api *api, const struct api_request *request,
			struct api_reply *reply, struct error *err)
{
	json_auto_t *body = NULL;
	const char *service, *release;
	struct json_writer json;

	if (api_need_store(api, err) < 0 || read_body(request, &body, err) < 0)
		return error_code(err->code);
	service = find_field(request, body, "service");
	release = find_field(request, body, "release") ?: find_field(request, body, "version");
	if (check_field("service", service, err) < 0 || check_field("release", release, err) < 0 ||
	    store_announce(api->store, service, release, request->now, err) < 0)
		return error_code(err->code);
	if (api->daemon)
		api->daemon->announce_release(api->daemon->context, service, release, request->now);
	json = api_begin_json(reply);
	jw_string(&json, "service", service);
	jw_string(&json, "release", release);
	jw_time(&json, "announced_at", request->now);
	return api_end_json(&json);
}

const struct api_route api_release_routes[] = {
	{ API_GET, "/api/v1/releases", get_releases, .params = "service" },
	{ API_POST, "/api/v1/releases", post_release, .params = "service release version",
	  .access = ACCESS_WRITE, .max_body = MAX_BODY, .cheap = true },
	{},
};
