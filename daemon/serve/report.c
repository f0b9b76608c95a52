#include "serve/report.h"

#include <inttypes.h>

#include "api/header.h"
#include "api/losses.h"
#include "api/status.h"
#include "base/text.h"
#include "serve/fleet_report.h"
#include "serve/health.h"

static void add_scope(struct json_writer *json, const struct collector_options *options)
{
	jw_array(json, "scope");
	vec_for_each(cgroup, &options->cgroups) {
		AUTO_FREE char *text = xasprintf("cgroup %s", *cgroup);

		jw_string(json, NULL, text);
	}
	vec_for_each(pid, &options->pids) {
		AUTO_FREE char *text = xasprintf("pid %d", *pid);

		jw_string(json, NULL, text);
	}
	jw_end_array(json);
}

static void add_settings(struct json_writer *json, const struct server *server)
{
	const struct options *options = server->options;

	jw_object(json, "settings");
	jw_int(json, "frequency", options->collector.frequency);
	jw_number(json, "bucket", to_seconds(options->collector.bucket));
	jw_number(json, "retention", to_seconds(options->retention));
	jw_int(json, "max_size", (int64_t)options->max_size);
	jw_bool(json, "offcpu", !options->collector.no_offcpu);
	add_scope(json, &options->collector);
	jw_string(json, "listen", strstr(http_url(server->http), "://") + 3);
	jw_bool(json, "tls", options->tls_cert);
	jw_number(json, "release_warmup", to_seconds(options->release_warmup));
	jw_string(json, "config", options->config);
	jw_labels(json, "labels", &options->collector.labels);
	jw_end_object(json);
}

static void add_overhead(struct json_writer *json, struct server *server, const json_t *collector)
{
	struct usage_rate rate = usage_meter_rate(&server->meter);
	struct usage usage = usage_read(collector);

	jw_object(json, "overhead");
	jw_number(json, "cpu_cores", rate.server_cores + rate.collector_cores + rate.bpf_cores);
	jw_number(json, "server_cpu_cores", rate.server_cores);
	jw_number(json, "collector_cpu_cores", rate.collector_cores);
	jw_number(json, "bpf_cpu_cores", rate.bpf_cores);
	jw_number(json, "cpu_seconds",
		  usage.server_seconds + usage.collector_seconds + usage.bpf_seconds);
	jw_int(json, "memory_bytes",
	       (int64_t)(usage.server_bytes + usage.collector_bytes + usage.map_bytes));
	jw_int(json, "server_memory_bytes", (int64_t)usage.server_bytes);
	jw_int(json, "collector_memory_bytes", (int64_t)usage.collector_bytes);
	jw_int(json, "map_bytes", (int64_t)usage.map_bytes);
	jw_end_object(json);
}

static void add_buckets(struct json_writer *json, const struct ingest_counts *counts)
{
	jw_object(json, "buckets");
	jw_int(json, "stored", (int64_t)counts->buckets_stored);
	jw_int(json, "queued", (int64_t)counts->queued);
	jw_int(json, "dropped", (int64_t)counts->buckets_dropped);
	jw_number(json, "delay", to_seconds(counts->last_delay));
	jw_end_object(json);
}

static void add_sample_losses(struct json_writer *json, const char *prefix, const json_t *account)
{
	const char *name;
	json_t *count;

	json_object_foreach(json_object_get(account, "lost"), name, count) {
		AUTO_FREE char *cause = xasprintf("%s%s", prefix, name);

		loss_write(json, cause, (uint64_t)json_number_value(count));
	}
}

static void add_losses(struct json_writer *json, struct server *server,
		       const struct store_status *store, const struct ingest_counts *counts,
		       const json_t *collector)
{
	const json_t *sampling = json_object_get(collector, "sampling");
	struct shipper_status shipping = {};

	if (server->shipper)
		shipper_get_status(server->shipper, &shipping);
	jw_array(json, "losses");
	add_sample_losses(json, "", sampling);
	add_sample_losses(json, "offcpu_", json_object_get(collector, "offcpu"));
	add_sample_losses(json, "await_", json_object_get(collector, "await"));
	loss_write(json, "untracked_threads",
		   (uint64_t)json_number_value(json_object_get(sampling, "untracked_threads")));
	loss_write(json, "events_lost",
		   (uint64_t)json_number_value(json_object_get(sampling, "events_lost")));
	loss_write(json, LOSS_PAUSED, counts->paused_seconds);
	loss_write(json, LOSS_NOT_STORED, counts->buckets_dropped);
	loss_write(json, LOSS_PUSHES_NOT_STORED,
		   receiver_count(server->receiver).pool.dropped_pushes);
	loss_write(json, "not_shipped", shipping.unreadable);
	losses_write_store(json, store);
	jw_end_array(json);
}

static void add_warnings(struct json_writer *json, struct server *server,
			 const struct store_status *store, const struct ingest_counts *counts,
			 const json_t *collector)
{
	const json_t *theirs = json_object_get(collector, "warnings");
	struct error unready;

	jw_array(json, "warnings");
	if (health_check_ready(server, &unready) < 0)
		jw_string(json, NULL, unready.message);
	status_add_store_warnings(json, store);
	fleet_add_warnings(json, server);
	receiver_add_warnings(server->receiver, json);
	scraper_add_warnings(server->scraper, json);
	if (counts->buckets_dropped) {
		AUTO_FREE char *text =
			xasprintf("%" PRIu64 " buckets could not be stored, and are lost",
				  counts->buckets_dropped);

		jw_string(json, NULL, text);
	}
	for (size_t i = 0; i < json_array_size(theirs); i++)
		jw_string(json, NULL, json_string_value(json_array_get(theirs, i)));
	jw_end_array(json);
}

static void add_collector(struct json_writer *json, json_t *collector)
{
	const char *key;
	json_t *value;

	json_object_foreach(collector, key, value) {
		AUTO_FREE char *text =
			json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));

		if (text && !text_equal(key, "warnings"))
			jw_raw(json, key, text);
	}
}

void report_status(void *context, struct json_writer *json)
{
	struct server *server = context;
	json_auto_t *collector = server->link ? link_status(server->link) : json_object();
	struct ingest_counts counts = ingest_count(server->ingest);
	struct store_status store;

	store_get_status(server->api.store, &store);
	jw_time(json, "started", server->started);
	jw_bool(json, "collecting", server->link && link_silence(server->link) >= 0);
	add_settings(json, server);
	add_overhead(json, server, collector);
	add_buckets(json, &counts);
	fleet_add_status(json, server);
	receiver_add_status(server->receiver, json);
	scraper_add_status(server->scraper, json);
	add_losses(json, server, &store, &counts, collector);
	add_warnings(json, server, &store, &counts, collector);
	add_collector(json, collector);
}
