#include "fleet/schema.h"

#include "base/text.h"
#include "fleet/wire.h"

#define VERSION_VIEW "schema_version"

/* Every table is a ReplacingMergeTree, so that a row which is sent twice counts once. */
static const struct {
	const char *name;
	const char *columns;  /* none of whose types holds a comma; `expires` follows them */
	const char *computed; /* by the server */
	const char *order, *newest, *shard;
	int granularity;
} tables[TABLE_COUNT] = {
	[TABLE_RECORDS] = { "records",
			    "step UInt32, start UInt64, store UInt64, id UInt64, version UInt64, "
			    "record UInt64, imported UInt8, late UInt8, thinned UInt8, "
			    "first_start UInt64, last_start UInt64, end_time UInt64, "
			    "covered UInt64, sample_count UInt64, lost_labels UInt64, "
			    "span_starts Array(UInt64), span_ends Array(UInt64), "
			    "loss_causes Array(String), loss_counts Array(UInt64), host String, "
			    "retained Date",
			    "", "step, start, store, id", "version", "store", 8192 },
	[TABLE_SAMPLES] = { "samples",
			    "step UInt32, start UInt64, kind UInt8, service String, record UInt64, "
			    "position UInt32, store UInt64, first_start UInt64, end_time UInt64, "
			    "active UInt64, thinned UInt8, period UInt64, "
			    "label_names Array(String), label_values Array(String), "
			    "nanoseconds UInt64, sample_count UInt64, stack_ids Array(UInt64), "
			    "stack_nanoseconds Array(UInt64), stack_samples Array(UInt64)",
			    "", "step, start, kind, service, record, position", "expires", "store",
			    256 },
	[TABLE_STACKS] = { "stacks", "stack UInt64, frame_ids Array(UInt64)", "", "expires, stack",
			   "", "stack", 256 },
	[TABLE_FRAMES] = { "frames",
			   "frame UInt64, name String, kind UInt8, module String, file String, "
			   "line UInt32",
			   "", "expires, frame", "", "frame", 1024 },
	[TABLE_RELEASES] = { "releases",
			     "service String, release String, store UInt64, version UInt64, "
			     "first_seen UInt64, last_seen UInt64, nanoseconds Float64, "
			     "sample_count UInt64",
			     "", "service, release, store", "version", "store", 8192 },
	[TABLE_HOSTS] = { "hosts",
			  "store UInt64, uuid String, host String, daemon_version String, "
			  "collecting UInt8, heartbeat UInt32, shipped UInt64, behind UInt64, "
			  "oldest UInt64, newest UInt64",
			  ", heard DateTime DEFAULT now()", "store", "heard", "store", 1024 },
};

const char *schema_name(enum table table)
{
	return tables[table].name;
}

void schema_add_columns(enum table table, struct buf *sql)
{
	for (const char *at = tables[table].columns; *at; at += strspn(at, ", ")) {
		buf_printf(sql, "%.*s, ", (int)strcspn(at, " "), at);
		at += strcspn(at, ",");
	}
	buf_add_text(sql, "expires");
}

int schema_insert(struct clickhouse *server, enum table table, const struct buf *rows,
		  struct error *err)
{
	AUTO(buf) struct buf into = {};

	buf_printf(&into, "%s (", tables[table].name);
	schema_add_columns(table, &into);
	buf_add_char(&into, ')');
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

static int create_table(struct clickhouse *server, enum table table, struct error *err)
{
	const struct fleet_options *options = clickhouse_options(server);
	const char *verb = "CREATE TABLE IF NOT EXISTS", *name = tables[table].name;
	AUTO_FREE char *columns =
		xasprintf("(%s, expires Date%s)", tables[table].columns, tables[table].computed);
	AUTO_FREE char *stored = xasprintf("%s ENGINE = ReplacingMergeTree(%s) PARTITION BY expires"
					   " ORDER BY (%s) SETTINGS index_granularity = %d",
					   columns, tables[table].newest, tables[table].order,
					   tables[table].granularity);
	AUTO_FREE char *spread = NULL;

	if (define(server, verb, name, storage_suffix(server), stored, err) < 0)
		return error_code(err->code);
	if (!options->cluster)
		return 0;
	spread = xasprintf("%s ENGINE = Distributed('%s', '%s', '%s_local', %s)", columns,
			   options->cluster, options->database, name, tables[table].shard);
	return define(server, verb, name, "", spread, err);
}

/* The version comes last, and so tells that the rest is there. */
static int create_all(struct clickhouse *server, struct error *err)
{
	AUTO_FREE char *view = xasprintf("AS SELECT toUInt32(%d) AS version", SCHEMA_VERSION);

	if (define(server, "CREATE DATABASE IF NOT EXISTS", NULL, "", "", err) < 0)
		return error_code(err->code);
	for (enum table table = 0; table < TABLE_COUNT; table++)
		if (create_table(server, table, err) < 0)
			return error_code(err->code);
	return define(server, "CREATE VIEW IF NOT EXISTS", VERSION_VIEW, "", view, err);
}

static int know_version(uint32_t version, struct error *err)
{
	if (version == SCHEMA_VERSION)
		return 0;
	error_fill(err, -ENOTSUP, "the fleet's tables are of version %u, and this release knows %d",
		   version, SCHEMA_VERSION);
	return error_hint(err, "upgrade Smolder, or choose another --clickhouse-database");
}

int schema_check(struct clickhouse *server, struct error *err)
{
	AUTO(buf) struct buf reply = {};
	struct cursor rows;
	uint32_t version;

	if (clickhouse_select(server, "SELECT toUInt32(version) FROM " VERSION_VIEW, NULL, &reply,
			      err) < 0)
		return error_code(err->code);
	rows = cursor_over(reply.data, reply.size);
	version = cursor_u32(&rows);
	return clickhouse_check_rows(&rows, err) ?: know_version(version, err);
}

int schema_prepare(struct clickhouse *server, bool incomplete, struct error *err)
{
	const struct fleet_options *options = clickhouse_options(server);
	int result = schema_check(server, err);

	if (result != -ENODATA && (result < 0 || !incomplete))
		return result;
	if (create_all(server, err) == 0)
		return schema_check(server, err);
	/* Each version of ClickHouse has other words and another code for this. */
	if (options->cluster && !options->nodes.count && !*err->hint)
		error_hint(err, "if the cluster has no Keeper or ZooKeeper, name each server with "
				"--clickhouse-node");
	return error_wrap(err, "cannot make the tables");
}

int schema_drop(struct clickhouse *server, enum table table, uint16_t day, struct error *err)
{
	AUTO(buf) struct buf rest = {};

	buf_add_text(&rest, "DROP PARTITION ");
	sql_add_date(&rest, day);
	return define(server, "ALTER TABLE", tables[table].name, storage_suffix(server),
		      buf_text(&rest), err);
}

int64_t schema_lifetime(int64_t step, int64_t retention)
{
	return MIN(retention, step < HOUR ? 2 * DAY : step < DAY ? 7 * DAY : retention);
}

uint16_t schema_expiry(int64_t time)
{
	return (uint16_t)CLAMP(time / DAY + 1, 1, UINT16_MAX);
}
