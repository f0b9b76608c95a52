#include "fleet/fleet.h"

#include "base/monitor.h"
#include "fleet/cells.h"
#include "fleet/choices.h"
#include "fleet/episodes.h"
#include "fleet/notes.h"
#include "fleet/schema.h"
#include "fleet/stacks.h"
#include "fleet/wire.h"

/* For the lists that come with no budget of their own. /metrics waits for some of them. */
#define LISTING_TIME   (8 * SECOND)
#define LISTING_MEMORY MIB(64)
#define MAX_RELEASES   50000

struct fleet {
	struct source source;
	const struct fleet_account *account;
	char *url;
	_Atomic int64_t deadline; /* set when it is cancelled */

	struct monitor monitor;
	struct fleet_condition condition;
};

static struct clickhouse *connect_to(const struct fleet *fleet, const struct budget *budget)
{
	return clickhouse_new(fleet->account, fleet->account->options->read_from, budget,
			      &fleet->deadline);
}

/* 1 if there are tables that this release can read, or 0 if none were made yet. */
static int has_tables(struct clickhouse *server, struct layout_list *list, struct error *err)
{
	int result = schema_find(server, list, err);

	return result == -ENODATA ? 0 : result ?: 1;
}

/* A table that is missing beside the others is being made, or mended by the next host that ships.
 */
static int settle(struct fleet *fleet, int result, struct error *err)
{
	HOLD(&fleet->monitor);

	if (result == -ENODATA)
		result = err->code = -EBUSY;
	if (result == -EBUSY)
		fleet->condition.outage = *err;
	else if (result >= 0)
		fleet->condition.outage.code = 0;
	return MIN(result, 0);
}

static void note_wrong_clocks(struct fleet *fleet, uint64_t count)
{
	HOLD(&fleet->monitor);

	fleet->condition.wrong_clocks = count;
}

static int read_extent(struct fleet *fleet, struct clickhouse *server, struct layout_list list,
		       struct source_coverage *coverage, struct error *err)
{
	struct hosts_overview overview = {};

	if (hosts_survey(server, list, &overview, err) < 0)
		return error_code(err->code);
	coverage->oldest = overview.oldest;
	coverage->newest = overview.newest;
	coverage->wrong_clocks = overview.wrong_clocks;
	note_wrong_clocks(fleet, overview.wrong_clocks);
	return 0;
}

static int read_samples(struct clickhouse *server, struct fleet_plan *plan,
			struct source_result *result, struct error *err)
{
	AUTO(row_selection)
	struct row_selection selection = { .server = server, .plan = plan, .result = result };

	if (choices_make(&selection, err) < 0 ||
	    (selection.choices.size && cells_read(&selection, err) < 0))
		return error_code(err->code);
	return result->stacks && result->cells.count ? stacks_read(&selection, err) : 0;
}

static int read_fleet(struct source *source, const struct source_request *request,
		      struct source_result *result, struct error *err)
{
	struct fleet *fleet = (struct fleet *)source;
	AUTO(clickhouse) struct clickhouse *server = connect_to(fleet, request->budget);
	AUTO(fleet_plan) struct fleet_plan plan = { .request = request };
	int outcome =
		source_make_slices(request, result, err) ?: has_tables(server, &plan.layouts, err);

	if (request->detail >= SOURCE_MERGED)
		result->stacks = profile_new(request->kind->unit);
	if (outcome > 0) {
		outcome = read_extent(fleet, server, plan.layouts, &result->coverage, err);
		outcome = outcome ?: fleet_plan_make(server, &plan, err);
		outcome = outcome ?: read_samples(server, &plan, result, err);
	}
	if (outcome == 0)
		notes_fill_coverage(&plan, clock_wall(), result);
	return settle(fleet, outcome, err);
}

/* Runs the SELECT that `ask` writes. Gives no rows where there are no tables. */
static int select_listing(struct source *source,
			  void (*ask)(struct layout_list, const char *, struct buf *),
			  const char *argument, struct buf *reply, struct error *err)
{
	struct budget budget = budget_start(LISTING_TIME, LISTING_MEMORY);
	AUTO(clickhouse) struct clickhouse *server = connect_to((struct fleet *)source, &budget);
	AUTO(buf) struct buf sql = {};
	struct layout_list list;
	int result = has_tables(server, &list, err);

	if (result > 0) {
		ask(list, argument, &sql);
		result = clickhouse_select(server, buf_text(&sql), NULL, reply, err);
	}
	return settle((struct fleet *)source, result, err);
}

static void ask_for_hosts_releases(const struct layout *layout, const void *service,
				   struct buf *sql)
{
	buf_printf(sql,
		   "SELECT service, release, store, version, first_seen, last_seen, nanoseconds,"
		   " sample_count FROM %s FINAL",
		   layout_table(layout, TABLE_RELEASES));
	if (service) {
		buf_add_text(sql, " WHERE service = ");
		sql_add_literal(sql, service);
	}
}

/* A host withdraws a release by sending it with no times. */
static void ask_for_releases(struct layout_list list, const char *service, struct buf *sql)
{
	buf_add_text(sql, "SELECT * FROM (SELECT service, release, min(first_seen) AS began,"
			  " max(last_seen) AS ended, sum(nanoseconds) AS weight,"
			  " sum(sample_count) AS hits FROM (SELECT * FROM (");
	layouts_add_union(list, ask_for_hosts_releases, service, sql);
	buf_printf(sql,
		   ") ORDER BY version DESC LIMIT 1 BY service, release, store) WHERE last_seen > 0"
		   " GROUP BY service, release ORDER BY ended DESC LIMIT %d)"
		   " ORDER BY began, ended, service, release",
		   MAX_RELEASES);
}

static int read_releases(struct source *source, const char *service, struct source_releases *result,
			 struct error *err)
{
	AUTO(buf) struct buf reply = {};
	AUTO(arena) struct arena texts = {};
	struct cursor rows;

	if (select_listing(source, ask_for_releases, service, &reply, err) < 0)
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

static void ask_for_stored_kinds(const struct layout *layout, UNUSED const void *context,
				 struct buf *sql)
{
	if (layout_table(layout, TABLE_KINDS))
		buf_printf(sql, "SELECT kind, unit FROM %s", layout_table(layout, TABLE_KINDS));
	else
		buf_add_text(sql, "SELECT arrayJoin(['cpu', 'offcpu']) AS kind, 'ns' AS unit");
}

static void ask_for_kinds(struct layout_list list, UNUSED const char *argument, struct buf *sql)
{
	buf_add_text(sql, "SELECT DISTINCT kind, unit FROM (");
	layouts_add_union(list, ask_for_stored_kinds, NULL, sql);
	buf_add_text(sql, ") ORDER BY kind, unit");
}

static int read_kinds(struct source *source, kind_vec *kinds, struct error *err)
{
	AUTO(buf) struct buf reply = {};
	AUTO(arena) struct arena texts = {};
	struct cursor rows;

	if (select_listing(source, ask_for_kinds, NULL, &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows);) {
		const char *name = wire_read_text(&rows, &texts);
		const struct kind *kind;

		if (kind_get(name, wire_read_text(&rows, &texts), &kind, err) < 0)
			return error_wrap(err,
					  "the fleet holds a kind that this release cannot read");
		vec_push(kinds, kind);
	}
	return clickhouse_check_rows(&rows, err);
}

static int read_episodes(struct source *source, const struct episode_request *request,
			 struct episodes *result, struct error *err)
{
	struct fleet *fleet = (struct fleet *)source;
	AUTO(clickhouse) struct clickhouse *server = connect_to(fleet, request->budget);
	struct layout_list list;
	int outcome = has_tables(server, &list, err);

	if (outcome > 0 && layout_table(&vec_last(&list), TABLE_EPISODES))
		outcome = episodes_select(server, request, result, err);
	return settle(fleet, outcome, err);
}

int fleet_list_hosts(struct fleet *fleet, const struct budget *budget, struct fleet_hosts *hosts,
		     struct error *err)
{
	AUTO(clickhouse) struct clickhouse *server = connect_to(fleet, budget);
	struct layout_list list;
	int result = has_tables(server, &list, err);
	uint64_t wrong_clocks = 0;

	if (result > 0)
		result = hosts_list(server, list, hosts, err);
	vec_for_each(host, &hosts->list)
		wrong_clocks += !host->silent && clock_is_wrong(host->clock_offset);
	if (result == 0)
		note_wrong_clocks(fleet, wrong_clocks);
	return settle(fleet, result, err);
}

struct fleet *fleet_new(const struct fleet_account *account)
{
	struct fleet *fleet = xmalloc(sizeof(*fleet));

	*fleet = (struct fleet){
		.source = { .read = read_fleet,
			    .releases = read_releases,
			    .kinds = read_kinds,
			    .episodes = read_episodes },
		.account = account,
		.monitor = MONITOR_INIT,
		.url = clickhouse_shown_url(account->options->read_from),
	};
	return fleet;
}

struct fleet_condition fleet_get_condition(struct fleet *fleet)
{
	HOLD(&fleet->monitor);

	return fleet->condition;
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
