#include "serve/metrics.h"

#include <stdio.h>

#include "api/losses.h"
#include "base/text.h"
#include "base/version.h"
#include "memory/event.h"
#include "profile/source.h"
#include "serve/health.h"
#include "store/releases.h"

/* A verdict is shown while its release runs, so that a rollback ends the alert. */
#define RELEASE_LINGER (5 * MINUTE)

struct page {
	struct buf *out;
	const char *family;
};

/* A name that ends in _total is a counter, and any other a gauge. */
static void begin_family(struct page *page, const char *name, const char *help)
{
	page->family = name;
	buf_printf(page->out, "# HELP smolder_%s %s\n# TYPE smolder_%s %s\n", name, help, name,
		   text_ends_with(name, "_total") ? "counter" : "gauge");
}

static void add_label_value(struct buf *out, const char *value)
{
	AUTO(buf) struct buf printable = {};

	text_add_printable(&printable, value);
	for (const char *at = buf_text(&printable); *at; at++) {
		if (*at == '"' || *at == '\\')
			buf_add_char(out, '\\');
		buf_add_char(out, *at);
	}
}

/* `labels` holds names and values in turn, and ends with NULL. */
static void add_labelled(struct page *page, double value, const char *const *labels)
{
	buf_printf(page->out, "smolder_%s", page->family);
	for (size_t i = 0; labels[i]; i += 2) {
		buf_printf(page->out, "%c%s=\"", i ? ',' : '{', labels[i]);
		add_label_value(page->out, labels[i + 1]);
		buf_add_text(page->out, labels[i + 2] ? "\"" : "\"}");
	}
	buf_add_char(page->out, ' ');
	buf_add_number(page->out, value);
	buf_add_char(page->out, '\n');
}

#define add_sample(page, value, ...) \
	add_labelled(page, (double)(value), (const char *const[]){ __VA_ARGS__, NULL })

static void add_single(struct page *page, const char *name, const char *help, double value)
{
	begin_family(page, name, help);
	add_labelled(page, value, (const char *const[]){ NULL });
}

static void add_cost(struct page *page, struct server *server, const json_t *collector)
{
	struct usage usage = usage_read(collector);
	struct error ignored;

	begin_family(page, "build_info", "The daemon's version.");
	add_sample(page, 1, "version", SMOLDER_VERSION);
	add_single(page, "start_time_seconds", "When the daemon started.",
		   to_seconds(server->started));
	add_single(page, "ready", "1 while /readyz succeeds.",
		   health_check_ready(server, &ignored) == 0);
	begin_family(page, "cpu_seconds_total", "The daemon's own CPU time.");
	add_sample(page, usage.server_seconds, "part", "server");
	add_sample(page, usage.collector_seconds, "part", "collector");
	add_sample(page, usage.bpf_seconds, "part", "bpf");
	begin_family(page, "memory_bytes", "The daemon's own memory.");
	add_sample(page, usage.server_bytes, "part", "server");
	add_sample(page, usage.collector_bytes, "part", "collector");
	add_sample(page, usage.map_bytes, "part", "bpf");
}

static const struct {
	const char *object, *member; /* in the collector's status */
	const char *name, *help;
	double scale;
} collector_figures[] = {
	{ "sampling", "cpus", "cpus", "CPUs that are sampled.", 1 },
	{ "sampling", "ticks", "ticks_total", "On-CPU samples taken: stored plus lost.", 1 },
	{ "sampling", "stored", "samples_total", "On-CPU samples that reached a bucket.", 1 },
	{ "offcpu", "threshold", "offcpu_threshold_seconds", "Shorter waits are sampled.", 1e-9 },
	{ "unwinding", "table_bytes", "unwind_table_bytes", "Memory in unwind tables.", 1 },
	{ "unwinding", "table_budget", "unwind_budget_bytes", "The budget for unwind tables.", 1 },
	{ "symbols", "bytes", "symbol_table_bytes", "Memory in symbol tables.", 1 },
	{ "symbols", "budget", "symbol_budget_bytes", "The budget for symbol tables.", 1 },
};

static void add_lost(struct page *page, const json_t *account)
{
	const char *cause;
	json_t *count;

	json_object_foreach(json_object_get(account, "lost"), cause, count)
		add_sample(page, json_number_value(count), "cause", cause);
}

static void add_sampling(struct page *page, const json_t *collector)
{
	for (size_t i = 0; i < ARRAY_SIZE(collector_figures); i++) {
		const json_t *value =
			json_object_get(json_object_get(collector, collector_figures[i].object),
					collector_figures[i].member);

		if (json_is_number(value))
			add_single(page, collector_figures[i].name, collector_figures[i].help,
				   json_number_value(value) * collector_figures[i].scale);
	}
	add_single(page, "stalls", "Mounts and processes that do not answer the collector.",
		   (double)json_array_size(json_object_get(collector, "stalls")));
	begin_family(page, "samples_lost_total", "Samples that the collector lost, by cause.");
	add_lost(page, json_object_get(collector, "sampling"));
	begin_family(page, "offcpu_samples_lost_total", "Waits that the collector lost, by cause.");
	add_lost(page, json_object_get(collector, "offcpu"));
}

/* The mean of one of the executables' shares, weighted by their samples. */
static void add_quality(struct page *page, const json_t *collector, const char *member,
			const char *name, const char *help)
{
	const json_t *executables = json_object_get(collector, "executables");
	double samples = 0;
	double good = 0;

	for (size_t i = 0; i < json_array_size(executables); i++) {
		const json_t *executable = json_array_get(executables, i);
		double own = json_number_value(json_object_get(executable, "samples"));

		samples += own;
		good += own * json_number_value(json_object_get(executable, member));
	}
	if (samples > 0)
		add_single(page, name, help, good / samples);
}

static void add_store(struct page *page, struct server *server)
{
	struct ingest_counts counts = ingest_count(server->ingest);
	struct store_status status = {};

	store_get_status(server->api.store, &status);
	add_single(page, "store_bytes", "The store's size, with its log.", (double)status.bytes);
	add_single(page, "store_max_bytes", "The store's size cap.", (double)status.max_size);
	add_single(page, "store_history_seconds", "From the oldest data to the newest.",
		   to_seconds(status.newest - status.oldest));
	add_single(page, "store_write_errors_total", "Writes that failed.",
		   (double)status.write_errors);
	add_single(page, "rollups_pending", "Rollups that are due.",
		   (double)status.rollups_pending);
	add_single(page, "store_damaged_records", "Records that were found with a wrong checksum.",
		   (double)status.damaged_records);
	begin_family(page, "store_last_eviction_timestamp_seconds",
		     "When the size cap last deleted something early, by cause; else 0.");
	for (enum eviction_sort sort = 0; sort < EVICTION_SORTS; sort++)
		add_sample(page, to_seconds(status.evictions[sort].at), "cause",
			   eviction_cause(sort));
	if (!server->link)
		return;
	add_single(page, "store_lag_seconds", "Time since the end of the newest stored bucket.",
		   to_seconds(clock_wall() - MAX(status.last_bucket_end, server->started)));
	add_single(page, "bucket_delay_seconds", "From the last bucket's end until it was on disk.",
		   to_seconds(counts.last_delay));
	add_single(page, "buckets_stored_total", "Buckets written.", (double)counts.buckets_stored);
	add_single(page, "buckets_dropped_total", "Buckets lost because they could not be written.",
		   (double)counts.buckets_dropped);
	add_single(page, "buckets_queued", "Buckets that wait for the store.",
		   (double)counts.queued);
}

static void add_pushes(struct page *page, struct server *server)
{
	struct push_counts counts = receiver_count(server->receiver);

	begin_family(page, "pushes_total", "Profiles that were pushed or scraped, by outcome.");
	add_sample(page, (double)counts.accepted, "outcome", "accepted");
	add_sample(page, (double)counts.repeated, "outcome", "repeated");
	add_sample(page, (double)counts.refused, "outcome", "refused");
	add_single(page, "pushes_dropped_total", "Accepted pushes that could not be written.",
		   (double)counts.pool.dropped_pushes);
	add_single(page, "scrapes_failing", "Addresses whose last scrape failed.",
		   (double)scraper_count_failing(server->scraper));
}

static void add_shipping(struct page *page, struct shipper *shipper)
{
	struct shipper_status status;

	shipper_get_status(shipper, &status);
	add_single(page, "ship_lag_seconds", "How long the oldest unshipped record has waited.",
		   to_seconds(status.lag));
	add_single(page, "ship_records_behind", "Records that wait to be shipped.",
		   (double)status.behind);
	add_single(page, "ship_records_total", "Buckets and rollups that ClickHouse acknowledged.",
		   (double)status.records);
	add_single(page, "ship_bytes_total", "Compressed bytes that ClickHouse acknowledged.",
		   (double)status.bytes);
	add_single(page, "ship_failures_total", "Attempts to ship that failed.",
		   (double)status.failures);
	add_single(page, "ship_expiry_failures_total",
		   "Attempts to drop the fleet's old data that failed.",
		   (double)status.expiry_failures);
	add_single(page, "ship_clock_offset_seconds",
		   "How far this host's clock is ahead of ClickHouse's.",
		   to_seconds(status.clock_offset));
}

/* While ClickHouse cannot be read, these are left out, and the scrape is not held up. */
static void add_fleet(struct page *page, struct fleet *fleet)
{
	AUTO(fleet_hosts) struct fleet_hosts hosts = {};
	struct budget budget = budget_start(1500 * MILLISECOND, MIB(64));
	size_t silent = 0, wrong_clock = 0;
	struct error ignored;

	if (fleet_list_hosts(fleet, &budget, &hosts, &ignored) < 0)
		return;
	vec_for_each(host, &hosts.list) {
		silent += host->silent;
		wrong_clock += !host->silent && clock_is_wrong(host->clock_offset);
	}
	begin_family(page, "fleet_hosts", "The hosts that ship to the fleet, by state.");
	add_sample(page, hosts.list.count - silent - wrong_clock, "state", "reporting");
	add_sample(page, wrong_clock, "state", "wrong_clock");
	add_sample(page, silent, "state", "silent");
}

static void add_http(struct page *page, struct server *server)
{
	struct http_counts counts;
	char code[8];

	http_count(server->http, &counts);
	add_single(page, "http_connections", "Open connections.", (double)counts.connections.open);
	add_single(page, "http_connections_cut_total", "Connections closed for being idle or slow.",
		   (double)counts.connections.cut_off);
	begin_family(page, "http_requests_running", "Queries and imports that have their turn.");
	add_sample(page, counts.queries.running, "work", "query");
	add_sample(page, counts.imports.running, "work", "import");
	begin_family(page, "http_requests_waiting",
		     "Queries and imports that wait for their turn.");
	add_sample(page, counts.queries.waiting, "work", "query");
	add_sample(page, counts.imports.waiting, "work", "import");
	begin_family(page, "http_replies_total", "Replies, by status.");
	for (unsigned int status = 0; status < HTTP_STATUS_LIMIT; status++) {
		snprintf(code, sizeof(code), "%u", status);
		if (counts.replies[status])
			add_sample(page, counts.replies[status], "code", code);
	}
}

static void add_service_cpu(const struct service_total *total, void *page)
{
	add_sample(page, total->seconds[WAIT_NONE], "service", total->name);
}

static void add_service_waits(const struct service_total *total, void *page)
{
	for (enum wait_cause cause = WAIT_NONE + 1; cause < WAIT_CAUSE_COUNT; cause++)
		if (total->seconds[cause] > 0)
			add_sample(page, total->seconds[cause], "service", total->name, "wait",
				   wait_cause_name(cause));
}

static void add_service_requests(const struct service_total *total, void *page)
{
	if (total->requests > 0)
		add_sample(page, total->requests, "service", total->name);
}

static void add_service_remote_time(const struct service_total *total, void *page)
{
	if (total->remote_seconds > 0)
		add_sample(page, total->remote_seconds, "service", total->name);
}

static void add_service_remote_calls(const struct service_total *total, void *page)
{
	if (total->remote_seconds > 0)
		add_sample(page, total->remote_calls, "service", total->name);
}

static void add_service_memory(const struct service_total *total, void *page)
{
	if (total->resident > 0)
		add_sample(page, total->resident, "service", total->name);
}

static void add_service_limit_ratio(const struct service_total *total, void *page)
{
	if (total->limit_ratio > 0)
		add_sample(page, total->limit_ratio, "service", total->name);
}

/* With the zeroes, or increase() would miss a service's first. */
static void add_service_events(const struct service_total *total, void *page)
{
	add_sample(page, total->crashes, "service", total->name, "event", EVENT_CRASH);
	add_sample(page, total->oom_kills, "service", total->name, "event", EVENT_OOM_KILL);
}

static void add_services(struct page *page, struct server *server)
{
	begin_family(page, "service_cpu_seconds_total", "Sampled time on the CPU, by service.");
	services_for_each(server->services, add_service_cpu, page);
	begin_family(page, "service_wait_seconds_total",
		     "Time that threads spent off the CPU, by service and cause.");
	services_for_each(server->services, add_service_waits, page);
	begin_family(page, "service_requests_total", "Requests served, by service.");
	services_for_each(server->services, add_service_requests, page);
	begin_family(page, "service_remote_seconds_total",
		     "Time spent waiting for peers to reply, by service.");
	services_for_each(server->services, add_service_remote_time, page);
	begin_family(page, "service_remote_calls_total", "Calls made to peers, by service.");
	services_for_each(server->services, add_service_remote_calls, page);
	begin_family(page, "service_resident_bytes", "Resident memory, by service.");
	services_for_each(server->services, add_service_memory, page);
	begin_family(
		page, "service_memory_limit_ratio",
		"A service's resident memory over its limit, in the cgroup where that is highest.");
	services_for_each(server->services, add_service_limit_ratio, page);
	begin_family(page, "service_events_total", "Crashes and OOM kills, by service.");
	services_for_each(server->services, add_service_events, page);
}

static bool is_running(const struct stored_verdict *verdict, const struct source_releases *releases)
{
	int64_t service_seen = 0;
	int64_t seen = 0;

	vec_for_each(release, &releases->list) {
		if (!text_equal(release->service, verdict->service))
			continue;
		service_seen = MAX(service_seen, release->last_seen);
		if (text_equal(release->release, verdict->release))
			seen = release->last_seen;
	}
	return seen && seen >= service_seen - RELEASE_LINGER;
}

static bool is_regression(const json_t *finding)
{
	return text_equal(json_string_value(json_object_get(finding, "direction")) ?: "",
			  "regressed");
}

static size_t count_regressions(const struct stored_verdict *verdict)
{
	json_auto_t *report = json_loads(verdict->report, 0, NULL);
	const json_t *findings = json_object_get(report, "findings");
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(findings); i++)
		count += is_regression(json_array_get(findings, i));
	return count;
}

/* Only the first, so that one release raises one alert. */
static void add_worst_regression(struct page *page, const struct stored_verdict *verdict)
{
	json_auto_t *report = json_loads(verdict->report, 0, NULL);
	json_t *finding;
	size_t i;

	json_array_foreach(json_object_get(report, "findings"), i, finding) {
		const char *name = json_string_value(json_object_get(finding, "own_function")) ?:
					   json_string_value(json_object_get(finding, "function"));

		if (!is_regression(finding) || !name)
			continue;
		add_sample(page, 1, "service", verdict->service, "release", verdict->release,
			   "base", verdict->base, "function", name);
		return;
	}
}

static void add_memory_verdict(struct page *page, const struct stored_verdict *verdict)
{
	json_auto_t *report = json_loads(verdict->report, 0, NULL);
	const char *name =
		json_string_value(json_object_get(json_object_get(report, "memory"), "verdict"));

	if (name)
		add_sample(page, 1, "service", verdict->service, "release", verdict->release,
			   "base", verdict->base, "memory", name);
}

/* A store that cannot be read must not hide the metrics which say so; verdicts are left out. */
static void add_verdicts(struct page *page, const struct api *api)
{
	AUTO(stored_verdicts) struct stored_verdicts verdicts = {};
	AUTO(source_releases) struct source_releases releases = {};
	AUTO_FREE VEC(struct stored_verdict) shown = {};
	struct error ignored;

	if (store_list_verdicts(api->store, NULL, &verdicts, &ignored) < 0 ||
	    !verdicts.list.count ||
	    source_list_releases(api->source, NULL, &releases, &ignored) < 0)
		return;
	vec_for_each(verdict, &verdicts.list)
		if (is_running(verdict, &releases))
			vec_push(&shown, *verdict);
	begin_family(page, "release_verdict",
		     "How a running release compares with the one before.");
	vec_for_each(at, &shown)
		add_sample(page, 1, "service", at->service, "release", at->release, "base",
			   at->base, "verdict", at->verdict);
	begin_family(page, "release_regressions", "Functions that regressed in a running release.");
	vec_for_each(at, &shown)
		add_sample(page, count_regressions(at), "service", at->service, "release",
			   at->release, "base", at->base);
	begin_family(page, "release_worst_regression",
		     "The function that regressed most in a running release.");
	vec_for_each(at, &shown)
		add_worst_regression(page, at);
	begin_family(page, "release_memory",
		     "How a running release's memory compares with that of the one before.");
	vec_for_each(at, &shown)
		add_memory_verdict(page, at);
}

static int get_metrics(const struct api *api, UNUSED const struct api_request *request,
		       struct api_reply *reply, UNUSED struct error *err)
{
	struct server *server = server_of(api);
	json_auto_t *collector = server->link ? link_status(server->link) : NULL;
	struct page page = { .out = &reply->body };

	reply->content_type = "text/plain; version=0.0.4; charset=utf-8";
	add_cost(&page, server, collector);
	add_sampling(&page, collector);
	add_quality(&page, collector, "whole", "stacks_whole_ratio",
		    "The share of user stacks that reach their root.");
	add_quality(&page, collector, "named", "stacks_named_ratio",
		    "The share of user stacks' frames that have names.");
	add_store(&page, server);
	add_pushes(&page, server);
	if (server->shipper)
		add_shipping(&page, server->shipper);
	if (server->fleet)
		add_fleet(&page, server->fleet);
	add_http(&page, server);
	add_services(&page, server);
	add_verdicts(&page, api);
	return 0;
}

const struct api_route metrics_routes[] = {
	{ API_GET, "/metrics", get_metrics, .cheap = true },
	{},
};
