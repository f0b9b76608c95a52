#include "fleet/fleet.h"

#include "base/monitor.h"
#include "fleet/coverage.h"
#include "fleet/schema.h"
#include "fleet/stacks.h"
#include "fleet/wire.h"

/* The list of releases comes with no budget of its own, and /metrics waits for it. */
#define RELEASES_TIME (8 * SECOND)
#define MAX_RELEASES  50000

#define MISSED_HEARTBEATS 3

struct fleet {
	struct source source;
	const struct account *account;
	char *url;
	_Atomic int64_t deadline; /* set when it is cancelled */

	struct monitor monitor;
	struct error outage;
};

static struct clickhouse *connect_to(const struct fleet *fleet, const struct budget *budget)
{
	return clickhouse_new(fleet->account, fleet->account->options->read_from, budget,
			      &fleet->deadline);
}

/* 1 if there are tables that this release can read, or 0 if none were made yet. */
static int has_tables(struct clickhouse *server, struct error *err)
{
	int result = schema_check(server, err);

	return result == -ENODATA ? 0 : result ?: 1;
}

static int read_extent(struct clickhouse *server, struct source_coverage *coverage,
		       struct error *err)
{
	AUTO(buf) struct buf reply = {};
	struct cursor rows;

	if (clickhouse_select(server,
			      "SELECT min(oldest), max(newest) FROM hosts FINAL WHERE newest > 0",
			      NULL, &reply, err) < 0)
		return error_code(err->code);
	rows = cursor_over(reply.data, reply.size);
	if (reply.size) {
		coverage->oldest = (int64_t)cursor_u64(&rows);
		coverage->newest = (int64_t)cursor_u64(&rows);
	}
	return clickhouse_check_rows(&rows, err);
}

/* Rows come by cell and then by time. *until is the end of those of the last cell: the time in
 * which several hosts were active counts once. */
static void add_to_cell(struct cursor *rows, bool with_stacks, int64_t *until,
			struct source_result *result)
{
	uint32_t group = cursor_u32(rows);
	uint32_t slice = cursor_u32(rows);
	int64_t step = cursor_u32(rows) * SECOND;
	int64_t from = (int64_t)cursor_u64(rows);
	int64_t to = (int64_t)cursor_u64(rows);
	int64_t active = (int64_t)cursor_u64(rows);
	bool thinned = cursor_u8(rows);
	int64_t period = (int64_t)cursor_u64(rows);
	double weight = cursor_double(rows);
	uint64_t samples = cursor_u64(rows);
	struct source_cell *cell = result->cells.count ? &vec_last(&result->cells) : NULL;

	if (slice >= result->slices.count || from < 0 || to < from) {
		cursor_fail(rows);
		return;
	}
	if (!cell || cell->group != group || cell->slice != slice) {
		cell = vec_push(&result->cells, { .group = group, .slice = slice });
		*until = 0;
	}
	cell->active += MIN(active, MAX(to - *until, 0));
	*until = MAX(*until, to);
	cell->total.weight += weight;
	cell->total.samples += samples;
	result->total.weight += weight;
	result->total.samples += samples;
	result->coverage.thinned |= thinned && with_stacks;
	result->coverage.period = MAX(result->coverage.period, period);
	coverage_note(&result->coverage, step, (struct window){ from, to });
}

static int read_cells(const struct selection *selection, struct error *err)
{
	AUTO(buf) struct buf sql = {};
	AUTO(buf) struct buf reply = {};
	struct cursor rows;
	int64_t until = 0;

	buf_add_text(&sql, "SELECT ");
	selection_add_cell(selection, &sql);
	buf_add_text(&sql, ", step, first_start, end_time, max(active), max(thinned),"
			   " max(period),"
			   " sum(toFloat64(nanoseconds)), sum(sample_count)");
	selection_add_rows(selection, &sql);
	buf_add_text(&sql, " GROUP BY grp, slice, step, first_start, end_time"
			   " ORDER BY grp, slice, first_start, end_time DESC");
	if (selection_select(selection, buf_text(&sql), &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows);)
		add_to_cell(&rows, selection->result->stacks, &until, selection->result);
	return clickhouse_check_rows(&rows, err);
}

static int read_samples(struct clickhouse *server, const struct fleet_plan *plan,
			struct source_result *result, struct error *err)
{
	AUTO(selection) struct selection selection = { .server = server,
						       .plan = plan,
						       .result = result };

	if (plan->request->detail == SOURCE_COVERAGE)
		return 0;
	if (selection_make(&selection, err) < 0 ||
	    (selection.kinds && read_cells(&selection, err) < 0))
		return error_code(err->code);
	return result->stacks && result->cells.count ? stacks_read(&selection, err) : 0;
}

/* A table that is missing beside the others is being made, or mended by the next host that ships.
 */
static int settle(struct fleet *fleet, int result, struct error *err)
{
	HOLD(&fleet->monitor);

	if (result == -ENODATA)
		result = err->code = -EBUSY;
	if (result == -EBUSY)
		fleet->outage = *err;
	else if (result >= 0)
		fleet->outage.code = 0;
	return MIN(result, 0);
}

static int read_fleet(struct source *source, const struct source_request *request,
		      struct source_result *result, struct error *err)
{
	AUTO(clickhouse) struct clickhouse *server =
		connect_to((struct fleet *)source, request->budget);
	AUTO(fleet_plan) struct fleet_plan plan = { .request = request };
	int outcome = source_make_slices(request, result, err) ?: has_tables(server, err);

	if (request->detail >= SOURCE_MERGED)
		result->stacks = profile_new(UNIT_NANOSECONDS);
	if (outcome > 0) {
		outcome = read_extent(server, &result->coverage, err);
		outcome = outcome ?: fleet_plan_make(server, &plan, err);
		outcome = outcome ?: read_samples(server, &plan, result, err);
	}
	if (outcome == 0)
		coverage_finish(&plan, clock_wall(), result);
	return settle((struct fleet *)source, outcome, err);
}

/* Gives no rows where there are no tables. */
static int select_if_any(struct fleet *fleet, const struct budget *budget, const char *sql,
			 struct buf *reply, struct error *err)
{
	AUTO(clickhouse) struct clickhouse *server = connect_to(fleet, budget);
	int result = has_tables(server, err);

	return settle(fleet, result > 0 ? clickhouse_select(server, sql, NULL, reply, err) : result,
		      err);
}

static void ask_for_releases(const char *service, struct buf *sql)
{
	buf_add_text(sql, "SELECT * FROM (SELECT service, release, min(first_seen) AS began,"
			  " max(last_seen) AS ended, sum(nanoseconds) AS weight,"
			  " sum(sample_count) AS hits FROM releases FINAL");
	if (service) {
		buf_add_text(sql, " WHERE service = ");
		sql_add_literal(sql, service);
	}
	buf_printf(sql,
		   " GROUP BY service, release ORDER BY ended DESC LIMIT %d)"
		   " ORDER BY began, ended, service, release",
		   MAX_RELEASES);
}

static int read_releases(struct source *source, const char *service, struct source_releases *result,
			 struct error *err)
{
	struct budget budget = budget_start(RELEASES_TIME, MIB(64));
	AUTO(buf) struct buf sql = {};
	AUTO(buf) struct buf reply = {};
	AUTO(arena) struct arena texts = {};
	struct cursor rows;

	ask_for_releases(service, &sql);
	if (select_if_any((struct fleet *)source, &budget, buf_text(&sql), &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows);) {
		struct source_release *release = vec_push(&result->list, {});

		release->service = xstrdup(wire_read_text(&rows, &texts));
		release->release = xstrdup(wire_read_text(&rows, &texts));
		release->first_seen = (int64_t)cursor_u64(&rows);
		release->last_seen = (int64_t)cursor_u64(&rows);
		release->cpu.weight = cursor_double(&rows);
		release->cpu.samples = cursor_u64(&rows);
	}
	return clickhouse_check_rows(&rows, err);
}

static int compare_hosts(const void *left, const void *right)
{
	const struct fleet_host *a = left, *b = right;

	return strverscmp(a->name, b->name) ?: COMPARE(b->last_heard, a->last_heard);
}

int fleet_list_hosts(struct fleet *fleet, const struct budget *budget, struct fleet_hosts *hosts,
		     struct error *err)
{
	AUTO_FREE char *sql = xasprintf(
		"SELECT host, uuid, daemon_version, collecting, toUInt32(heard),"
		" toUInt8(toUInt32(heard) + %d * heartbeat < toUInt32(now())), oldest, newest,"
		" behind FROM hosts FINAL",
		MISSED_HEARTBEATS);
	AUTO(buf) struct buf reply = {};
	struct cursor rows;

	if (select_if_any(fleet, budget, sql, &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows);) {
		struct fleet_host *host = vec_push(&hosts->list, {});

		host->name = wire_read_text(&rows, &hosts->strings);
		host->uuid = wire_read_text(&rows, &hosts->strings);
		host->version = wire_read_text(&rows, &hosts->strings);
		host->collecting = cursor_u8(&rows);
		host->last_heard = cursor_u32(&rows) * SECOND;
		host->silent = cursor_u8(&rows);
		host->oldest = (int64_t)cursor_u64(&rows);
		host->newest = (int64_t)cursor_u64(&rows);
		host->behind = cursor_u64(&rows);
	}
	vec_sort(&hosts->list, compare_hosts);
	return clickhouse_check_rows(&rows, err);
}

void fleet_hosts_free(struct fleet_hosts *hosts)
{
	vec_free(&hosts->list);
	arena_free(&hosts->strings);
}

struct fleet *fleet_new(const struct account *account)
{
	struct fleet *fleet = xmalloc(sizeof(*fleet));

	*fleet = (struct fleet){ .source = { .read = read_fleet, .releases = read_releases },
				 .account = account,
				 .monitor = MONITOR_INIT,
				 .url = clickhouse_shown_url(account->options->read_from) };
	return fleet;
}

struct error fleet_outage(struct fleet *fleet)
{
	HOLD(&fleet->monitor);

	return fleet->outage;
}

void fleet_cancel(struct fleet *fleet)
{
	fleet->deadline = clock_monotonic();
}

void fleet_free(struct fleet *fleet)
{
	if (fleet)
		free(fleet->url);
	free(fleet);
}

struct source *fleet_source(struct fleet *fleet)
{
	return &fleet->source;
}

const char *fleet_url(const struct fleet *fleet)
{
	return fleet->url;
}
