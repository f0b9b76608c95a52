#include "serve/fleet_report.h"

#include <inttypes.h>

#include "api/header.h"
#include "base/units.h"
#include "serve/server.h"

static void add_host(struct json_writer *json, const struct fleet_host *host)
{
	jw_object(json, NULL);
	jw_string(json, "host", host->name);
	jw_string(json, "store", host->uuid);
	jw_string(json, "version", host->version);
	jw_bool(json, "collecting", host->collecting);
	jw_time(json, "last_heard", host->last_heard);
	jw_bool(json, "silent", host->silent);
	jw_number(json, "clock_offset", to_seconds(host->clock_offset));
	jw_bool(json, "clock_wrong", clock_is_wrong(host->clock_offset));
	jw_time_or_null(json, "oldest", host->oldest);
	jw_time_or_null(json, "newest", host->newest);
	jw_int(json, "behind", (int64_t)host->behind);
	jw_end_object(json);
}

static int get_hosts(const struct api *api, const struct api_request *request,
		     struct api_reply *reply, struct error *err)
{
	struct fleet *fleet = server_of(api)->fleet;
	AUTO(fleet_hosts) struct fleet_hosts hosts = {};
	struct json_writer json;

	if (!fleet) {
		error_fill(err, -ENOTSUP, "this daemon serves one host, not a fleet");
		return error_hint(err, "ask a daemon that was started with --fleet");
	}
	if (fleet_list_hosts(fleet, &request->budget, &hosts, err) < 0)
		return error_code(err->code);
	json = api_begin_json(reply);
	jw_time(&json, "now", request->now);
	jw_array(&json, "hosts");
	vec_for_each(host, &hosts.list)
		add_host(&json, host);
	jw_end_array(&json);
	return api_end_json(&json);
}

const struct api_route fleet_routes[] = {
	{ API_GET, "/api/v1/hosts", get_hosts, .params = NULL },
	{},
};

static void add_shipping(struct json_writer *json, struct shipper *shipper)
{
	struct shipper_status status;

	shipper_get_status(shipper, &status);
	jw_object(json, "shipping");
	jw_string(json, "url", status.url);
	jw_int(json, "behind", (int64_t)status.behind);
	jw_number(json, "lag", to_seconds(status.lag));
	jw_time_or_null(json, "last_success", status.last_success);
	jw_int(json, "records", (int64_t)status.records);
	jw_int(json, "bytes", (int64_t)status.bytes);
	jw_int(json, "failures", (int64_t)status.failures);
	jw_int(json, "unreadable", (int64_t)status.unreadable);
	jw_string(json, "error", status.error.code ? status.error.message : NULL);
	jw_number(json, "clock_offset", to_seconds(status.clock_offset));
	jw_int(json, "expiry_failures", (int64_t)status.expiry_failures);
	jw_string(json, "expiry_error",
		  status.expiry_error.code ? status.expiry_error.message : NULL);
	jw_end_object(json);
}

void fleet_add_status(struct json_writer *json, const struct server *server)
{
	if (server->shipper)
		add_shipping(json, server->shipper);
	else
		jw_string(json, "shipping", NULL);
	if (!server->fleet) {
		jw_string(json, "fleet", NULL);
		return;
	}
	jw_object(json, "fleet");
	jw_string(json, "url", fleet_url(server->fleet));
	jw_string(json, "database", server->options->fleet.database);
	jw_end_object(json);
}

static void warn_of(struct json_writer *json, const char *work, struct error error)
{
	AUTO_FREE char *text = NULL;

	if (!error.code)
		return;
	text = xasprintf("%s is failing: %s%s%s", work, error.message, *error.hint ? "; " : "",
			 error.hint);
	jw_string(json, NULL, text);
}

static void warn_of_own_clock(struct json_writer *json, int64_t offset)
{
	AUTO_FREE char *text = NULL;

	if (!clock_is_wrong(offset))
		return;
	text = xasprintf(
		"this host's clock is %s %s ClickHouse's, so the fleet shows its samples at "
		"the wrong times; check that both keep time by NTP",
		format_duration((double)llabs(offset)).text, offset > 0 ? "ahead of" : "behind");
	jw_string(json, NULL, text);
}

static void warn_of_hosts_clocks(struct json_writer *json, uint64_t count)
{
	AUTO_FREE char *text = NULL;

	if (!count)
		return;
	text = xasprintf("the clock is wrong on %" PRIu64
			 " host%s, whose samples show at the wrong "
			 "times; the list of hosts says which",
			 count, count == 1 ? "" : "s");
	jw_string(json, NULL, text);
}

void fleet_add_warnings(struct json_writer *json, const struct server *server)
{
	struct shipper_status status = {};
	struct fleet_condition condition = {};

	if (server->shipper)
		shipper_get_status(server->shipper, &status);
	if (server->fleet)
		condition = fleet_get_condition(server->fleet);
	warn_of(json, "shipping", status.error);
	warn_of(json, "expiry in the fleet", status.expiry_error);
	warn_of_own_clock(json, status.clock_offset);
	warn_of(json, "reading the fleet", condition.outage);
	warn_of_hosts_clocks(json, condition.wrong_clocks);
}
