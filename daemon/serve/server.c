#include "serve/server.h"

#include <poll.h>
#include <sys/signalfd.h>

#include "api/params.h"
#include "base/log.h"
#include "base/version.h"
#include "connect/querier.h"
#include "serve/fleet_report.h"
#include "serve/health.h"
#include "serve/metrics.h"
#include "serve/notify.h"
#include "serve/openapi.h"
#include "serve/push_routes.h"
#include "serve/report.h"
#include "serve/user.h"
#include "store/releases.h"

#define MAX_QUEUED_BYTES   MIB(32)
#define COLLECTOR_PATIENCE MINUTE
#define REQUEST_PATIENCE   (5 * SECOND)
#define SHIPPING_PATIENCE  (10 * SECOND)

const struct api_route *const server_tables[] = {
	health_routes, metrics_routes, openapi_routes, connect_routes,
	fleet_routes,  push_routes,    NULL,
};

/* What only the main thread knows. */
struct loop {
	struct server *server;
	int signals;
	bool announced;
	int64_t stop_deadline;
	int64_t watchdog_interval, last_watchdog;
};

static void announce_release(void *context, const char *service, const char *version, int64_t since)
{
	struct server *server = context;
	struct error err = {};

	if (server->link && link_announce(server->link, service, version, since, &err) < 0)
		log_warning(&err, "cannot tell the collector of release %s of %s", version,
			    service);
}

static int start_capture(void *context, const struct capture_order *order, struct error *err)
{
	struct server *server = context;

	if (server->stopping)
		return error_set(err, -EBUSY, "the daemon is stopping");
	return link_order_capture(server->link, order, err);
}

static void note_refused_push(void *context, const struct error *why)
{
	struct server *server = context;

	receiver_note_refusal(server->receiver, why);
}

static int open_store(struct server *server, struct error *err)
{
	const struct options *options = server->options;
	struct store_options settings = { .path = options->db,
					  .mode = STORE_WRITE,
					  .retention = options->retention,
					  .max_size = options->max_size,
					  .host = labels_get(&options->collector.labels, "host") };
	struct user user;

	if (user_choose(options->user, options->db, &user, err) < 0 ||
	    user_make_folder(&user, options->db, err) < 0 || user_assume(&user, err) < 0 ||
	    user_check_store(&user, options->db, err) < 0 ||
	    store_open(&settings, &server->api.store, err) < 0)
		return error_code(err->code);
	server->api.source = store_source(server->api.store);
	return 0;
}

static int start_collector(struct server *server, struct error *err)
{
	AUTO(announcements) struct announcements announced = {};

	server->link = link_new(child_channel(server->child), server->ingest);
	server->hooks.start_capture = start_capture;
	if (store_list_announcements(server->api.store, NULL, &announced, err) < 0)
		return error_wrap(err, "cannot read the announced releases");
	vec_for_each(release, &announced.list)
		announce_release(server, release->service, release->version, release->since);
	return child_release(server->child, err);
}

static void join_fleet(struct server *server)
{
	const struct options *options = server->options;

	if (options->fleet.ship_to)
		server->shipper = shipper_start(server->account, server->api.store,
						labels_get(&options->collector.labels, "host"),
						!options->no_collect);
	if (options->fleet.read_from) {
		server->fleet = fleet_new(server->account);
		server->api.source = fleet_source(server->fleet);
		server->api.store_unread = !server->shipper;
	}
}

/* The port and the secrets may need root, so they come before the store, which must not have it. */
static int start(struct server *server, struct error *err)
{
	const struct options *options = server->options;

	if (options_serve_http(options) && http_open(options, &server->http, err) < 0)
		return error_code(err->code);
	if ((options->fleet.ship_to || options->fleet.read_from) &&
	    fleet_account_load(&options->fleet, &server->account, err) < 0)
		return error_code(err->code);
	if (open_store(server, err) < 0 ||
	    (server->account && fleet_account_check_ca(server->account, err) < 0))
		return error_code(err->code);
	join_fleet(server);
	server->services = services_new();
	server->ingest = ingest_start(server->api.store, server->services,
				      options->collector.bucket, MAX_QUEUED_BYTES);
	server->upkeep = upkeep_start(&server->api, options);
	server->receiver = receiver_start(server->api.store, server->services, options);
	if (options->scrapes.count && api_need_store(&server->api, err) < 0)
		return error_wrap(err, "cannot keep what --scrape fetches");
	if (scraper_start(server->receiver, options, &server->scraper, err) < 0)
		return error_code(err->code);
	if (server->child && start_collector(server, err) < 0)
		return error_code(err->code);
	return server->http ? http_start(server->http, &server->api, server_tables, err) : 0;
}

static void announce_readiness(const struct server *server)
{
	const struct options *options = server->options;
	AUTO(buf) struct buf line = {};
	AUTO_FREE char *state = NULL;

	if (server->child)
		buf_printf(&line, "sampling at %d Hz into %s", (int)options->collector.frequency,
			   options->db);
	else
		buf_printf(&line, "opened %s", options->db);
	if (server->fleet)
		buf_printf(&line, ", reading the fleet at %s", fleet_url(server->fleet));
	if (server->http)
		buf_printf(&line, ", serving %s", http_url(server->http));
	log_info("version " SMOLDER_VERSION " %s", buf_text(&line));
	state = xasprintf("READY=1\nSTATUS=%s", buf_text(&line));
	notify_systemd(state);
}

static void measure_usage(struct server *server, bool collector_spoke)
{
	json_auto_t *status = NULL;

	/* The collector's figures are true only when they arrive. */
	if (server->link && !collector_spoke)
		return;
	status = server->link ? link_status(server->link) : NULL;
	if (!server->link || json_object_size(status))
		usage_meter_add(&server->meter, usage_read(status));
}

static void tick(struct loop *loop)
{
	struct server *server = loop->server;
	int64_t now = clock_monotonic();

	if (!loop->announced && (!server->link || link_silence(server->link) >= 0)) {
		announce_readiness(server);
		loop->announced = true;
	}
	if (server->http)
		http_tick(server->http);
	if (loop->watchdog_interval && now - loop->last_watchdog >= loop->watchdog_interval &&
	    !health_is_stuck(server)) {
		notify_systemd("WATCHDOG=1");
		loop->last_watchdog = now;
	}
}

static void begin_stopping(struct loop *loop)
{
	struct signalfd_siginfo info;

	if (read(loop->signals, &info, sizeof(info)) < 0 || loop->server->stopping)
		return;
	loop->server->stopping = true;
	loop->stop_deadline = clock_monotonic() + COLLECTOR_PATIENCE;
	notify_systemd("STOPPING=1\nEXTEND_TIMEOUT_USEC=90000000");
	if (loop->server->child)
		child_stop(loop->server->child);
}

/* Returns 0 when it is time to stop, and -EPIPE when the collector has gone. */
static int run_loop(struct loop *loop, struct error *err)
{
	struct server *server = loop->server;

	while (server->link || !server->stopping) {
		struct pollfd ready[] = { { .fd = loop->signals, .events = POLLIN }, { .fd = -1 } };

		tick(loop);
		if (server->link)
			ready[1] = link_poll(server->link);
		if (poll(ready, ARRAY_SIZE(ready), 1000) < 0 && errno != EINTR)
			return error_errno(err, "cannot wait for the collector");
		if (ready[0].revents)
			begin_stopping(loop);
		if (ready[1].revents && link_serve(server->link, err) < 0)
			return error_code(err->code);
		measure_usage(server, ready[1].revents);
		if (server->stopping && clock_monotonic() > loop->stop_deadline)
			return error_set(err, -ETIME, "the collector did not send its last bucket");
	}
	return 0;
}

static int fail(const struct error *err)
{
	log_error(err, "%s", "");
	return EXIT_FAILURE;
}

static int serve(struct server *server, const sigset_t *stop_signals)
{
	AUTO_CLOSE int signals = signalfd(-1, stop_signals, SFD_CLOEXEC | SFD_NONBLOCK);
	struct loop loop = { server, signals, .watchdog_interval = notify_watchdog_interval() };
	struct error err = {};
	int r = signals < 0 ? error_errno(&err, "cannot wait for signals") : run_loop(&loop, &err);

	if (r != -EPIPE)
		return r < 0 ? fail(&err) : EXIT_SUCCESS;
	r = child_wait(server->child, &err);
	if (r == 0 && !server->stopping)
		log_info("stopping, because the collector was told to");
	return r < 0 ? fail(&err) : r;
}

static int stop(struct server *server, int status)
{
	struct error err = {};

	server->stopping = true;
	if (server->ingest && ingest_finish(server->ingest, &err) < 0)
		status = fail(&err);
	scraper_stop(server->scraper);
	if (server->receiver)
		receiver_finish(server->receiver);
	shipper_finish(server->shipper, SHIPPING_PATIENCE);
	/* All that was acknowledged is on disk, so a long query need not hold up a restart. */
	if (server->http && !http_drain(server->http, REQUEST_PATIENCE))
		_exit(status);
	http_free(server->http);
	if (server->fleet)
		fleet_cancel(server->fleet);
	upkeep_free(server->upkeep);
	shipper_free(server->shipper);
	fleet_free(server->fleet);
	fleet_account_free(server->account);
	scraper_free(server->scraper);
	receiver_free(server->receiver);
	link_free(server->link);
	ingest_free(server->ingest);
	services_free(server->services);
	store_free(server->api.store);
	return status;
}

int server_run(const struct options *options, struct child *child, const sigset_t *stop_signals)
{
	struct server server = {
		.options = options,
		.started = clock_wall(),
		.api.daemon = &server.hooks,
		.api.code = &options->code,
		.hooks = { &server, report_status, announce_release,
			   .note_refused_push = note_refused_push },
		.child = child,
		.meter.monitor = MONITOR_INIT,
	};
	struct error err = {};

	if (start(&server, &err) == 0)
		return stop(&server, serve(&server, stop_signals));
	fail(&err);
	return stop(&server, err.code == -EINVAL ? EXIT_USAGE : EXIT_FAILURE);
}
