#include "fleet/schema.h"

#include "fleet/wire.h"

/* This view gives the oldest format that the database has tables of. Each later format adds a view
 * with its number at the end of this name. */
#define VERSION_VIEW "schema_version"

struct format_span {
	uint32_t oldest, newest;
};

int schema_insert(struct clickhouse *server, enum fleet_table table, const struct buf *rows,
		  struct error *err)
{
	const struct table_definition *definition = &LAYOUT_CURRENT->tables[table];
	AUTO(buf) struct buf into = {};

	buf_printf(&into, "%s (", definition->name);
	for (const char *at = definition->columns; *at; at += strspn(at, ", ")) {
		buf_printf(&into, "%.*s, ", (int)strcspn(at, " "), at);
		at += strcspn(at, ",");
	}
	buf_add_text(&into, "expires)");
	return clickhouse_insert(server, buf_text(&into), rows, err);
}

/* Runs "VERB OBJECT REST" on every server: through the cluster's own queue, or on each in turn. */
static int define(struct clickhouse *server, const char *verb, const char *name, const char *suffix,
		  const char *rest, struct error *err)
{
	const struct fleet_options *options = clickhouse_options(server);
	AUTO(buf) struct buf sql = {};

	buf_printf(&sql, "%s `%s`", verb, options->database);
	if (name)
		buf_printf(&sql, ".%s%s", name, suffix);
	if (options->cluster && !options->nodes.count)
		buf_printf(&sql, " ON CLUSTER `%s`", options->cluster);
	buf_printf(&sql, " %s", rest);
	vec_for_each(url, &options->nodes) {
		AUTO(clickhouse) struct clickhouse *node = clickhouse_peer(server, *url);

		if (clickhouse_define(node, buf_text(&sql), err) < 0)
			return error_code(err->code);
	}
	return options->nodes.count ? 0 : clickhouse_define(server, buf_text(&sql), err);
}

/* In a cluster the rows are in NAME_local, and NAME reads and writes those of all shards. */
static const char *storage_suffix(const struct clickhouse *server)
{
	return clickhouse_options(server)->cluster ? "_local" : "";
}

static int create_table(struct clickhouse *server, const struct table_definition *table,
			struct error *err)
{
	const struct fleet_options *options = clickhouse_options(server);
	const char *verb = "CREATE TABLE IF NOT EXISTS";
	AUTO_FREE char *columns =
		xasprintf("(%s, expires Date%s)", table->columns, table->computed);
	AUTO_FREE char *stored =
		xasprintf("%s ENGINE = ReplacingMergeTree(%s) PARTITION BY expires"
			  " ORDER BY (%s) SETTINGS index_granularity = %d",
			  columns, table->newest, table->order, table->granularity);
	AUTO_FREE char *spread = NULL;

	if (define(server, verb, table->name, storage_suffix(server), stored, err) < 0)
		return error_code(err->code);
	if (!options->cluster)
		return 0;
	spread = xasprintf("%s ENGINE = Distributed('%s', '%s', '%s_local', %s)", columns,
			   options->cluster, options->database, table->name, table->shard);
	return define(server, verb, table->name, "", spread, err);
}

static int create_view(struct clickhouse *server, const char *name, int format, struct error *err)
{
	AUTO_FREE char *view = xasprintf("AS SELECT toUInt32(%d) AS version", format);

	return define(server, "CREATE VIEW IF NOT EXISTS", name, "", view, err);
}

/* Asks every shard, since one that lost its disk must get the same tables as the others have. */
static int find_oldest(struct clickhouse *server, const struct layout **ret, struct error *err)
{
	const struct fleet_options *options = clickhouse_options(server);
	AUTO_FREE char *tables =
		options->cluster ? xasprintf("cluster('%s', system, tables)", options->cluster) :
				   xstrdup("system.tables");
	uint64_t found = 0;

	for (*ret = layouts; *ret != LAYOUT_CURRENT; ++*ret) {
		if (clickhouse_number(
			    server, &found, err,
			    "SELECT count() FROM %s WHERE database = '%s' AND name = '%s'", tables,
			    options->database, layout_table(*ret, TABLE_RECORDS)) < 0)
			return error_code(err->code);
		if (found)
			break;
	}
	return 0;
}

/* The views come last, and so tell that the rest is there. */
static int create_all(struct clickhouse *server, struct error *err)
{
	AUTO_FREE char *marker = xasprintf(VERSION_VIEW "_%d", LAYOUT_CURRENT->format);
	const struct layout *oldest;

	if (define(server, "CREATE DATABASE IF NOT EXISTS", NULL, "", "", err) < 0 ||
	    find_oldest(server, &oldest, err) < 0)
		return error_code(err->code);
	for (const struct layout *layout = oldest; layout <= LAYOUT_CURRENT; layout++)
		for (enum fleet_table table = 0; table < TABLE_COUNT; table++)
			if (layout_table(layout, table) &&
			    create_table(server, &layout->tables[table], err) < 0)
				return error_code(err->code);
	return create_view(server, marker, LAYOUT_CURRENT->format, err) ?:
		       create_view(server, VERSION_VIEW, oldest->format, err);
}

static int read_formats(struct clickhouse *server, struct format_span *formats, struct error *err)
{
	AUTO(buf) struct buf reply = {};
	struct cursor rows;

	if (clickhouse_select(server,
			      "SELECT min(number), max(number) FROM (SELECT toUInt32(version) AS"
			      " number FROM " VERSION_VIEW " UNION ALL SELECT"
			      " toUInt32OrZero(splitByChar('_', name)[3]) AS number FROM"
			      " system.tables WHERE database = currentDatabase() AND name LIKE"
			      " '" VERSION_VIEW "_%')",
			      NULL, &reply, err) < 0)
		return error_code(err->code);
	rows = cursor_over(reply.data, reply.size);
	formats->oldest = cursor_u32(&rows);
	formats->newest = cursor_u32(&rows);
	if (!formats->oldest)
		cursor_fail(&rows);
	return clickhouse_check_rows(&rows, err);
}

static int refuse_format(uint32_t format, struct error *err)
{
	error_fill(err, -ENOTSUP, "the fleet's tables are of version %u, and this release knows %d",
		   format, LAYOUT_COUNT);
	return error_hint(err, "upgrade Smolder, or choose another --clickhouse-database");
}

static struct layout_list known_layouts(struct format_span formats)
{
	return (struct layout_list){ &layouts[formats.oldest - 1],
				     MIN(formats.newest, LAYOUT_COUNT) - formats.oldest + 1 };
}

int schema_find(struct clickhouse *server, struct layout_list *ret, struct error *err)
{
	struct format_span formats;

	if (read_formats(server, &formats, err) < 0)
		return error_code(err->code);
	if (formats.newest > LAYOUT_COUNT)
		return refuse_format(formats.newest, err);
	*ret = known_layouts(formats);
	return 0;
}

/* With internal_replication, a Distributed table writes each batch to one replica and leaves the
 * copying to Replicated tables, which these are not. Older servers do not show that setting. */
int schema_check_replicas(struct clickhouse *server, struct error *err)
{
	const char *cluster = clickhouse_options(server)->cluster;
	uint64_t count = 0;

	if (cluster && clickhouse_number(server, &count, err,
					 "SELECT count() FROM system.columns WHERE database ="
					 " 'system' AND table = 'clusters' AND name = '%s'",
					 "internal_replication") < 0)
		return error_code(err->code);
	if (count && clickhouse_number(server, &count, err,
				       "SELECT count() FROM system.clusters WHERE cluster = '%s'"
				       " AND replica_num > 1 AND internal_replication = 1",
				       cluster) < 0)
		return error_code(err->code);
	if (!count)
		return 0;
	error_fill(err, -ENOTSUP, "each replica in the cluster %s would get only part of the data",
		   cluster);
	return error_hint(err, "name a cluster whose shards have internal_replication off");
}

static int make_tables(struct clickhouse *server, struct error *err)
{
	const struct fleet_options *options = clickhouse_options(server);

	if (create_all(server, err) == 0)
		return 0;
	/* Each version of ClickHouse has other words and another code for this. */
	if (options->cluster && !options->nodes.count && !*err->hint)
		error_hint(err, "if the cluster has no Keeper or ZooKeeper, name each server with "
				"--clickhouse-node");
	return error_wrap(err, "cannot make the tables");
}

int schema_prepare(struct clickhouse *server, bool incomplete, struct layout_list *ret,
		   struct error *err)
{
	struct format_span formats = {};
	int result = read_formats(server, &formats, err);

	if (result < 0 && result != -ENODATA)
		return result;
	if (formats.oldest <= LAYOUT_COUNT && (incomplete || formats.newest < LAYOUT_COUNT) &&
	    (make_tables(server, err) < 0 || read_formats(server, &formats, err) < 0))
		return error_code(err->code);
	if (formats.oldest > LAYOUT_COUNT)
		return refuse_format(formats.oldest, err);
	*ret = known_layouts(formats);
	return 0;
}

int schema_alter(struct clickhouse *server, const char *table, const char *action,
		 struct error *err)
{
	return define(server, "ALTER TABLE", table, storage_suffix(server), action, err);
}

int64_t schema_lifetime(int64_t step, int64_t retention)
{
	return MIN(retention, step < HOUR ? 2 * DAY : step < DAY ? 7 * DAY : retention);
}

uint16_t schema_expiry(int64_t time)
{
	return (uint16_t)CLAMP(time / DAY + 1, 1, UINT16_MAX);
}
