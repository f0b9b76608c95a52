#include "options/option_table.h"

#include <ctype.h>
#include <limits.h>

#include "base/text.h"
#include "base/units.h"
#include "fleet/clickhouse.h"
#include "options/address.h"
#include "options/push_options.h"
#include "targets/rules.h"

static int set_switch(UNUSED const struct option_spec *spec, void *field, const char *text,
		      struct error *err)
{
	return parse_bool(text, field, err);
}

static int set_integer(const struct option_spec *spec, void *field, const char *text,
		       struct error *err)
{
	return parse_integer(text, spec->low, spec->high, field, err);
}

static int set_duration(const struct option_spec *spec, void *field, const char *text,
			struct error *err)
{
	int64_t *value = field;

	if (parse_duration(text, value, err) < 0)
		return -EINVAL;
	if (*value < spec->low)
		return error_set(err, -EINVAL, "'%s' is shorter than the least allowed, %s", text,
				 format_duration((double)spec->low).text);
	return 0;
}

static int set_bucket(UNUSED const struct option_spec *spec, void *field, const char *text,
		      struct error *err)
{
	int64_t *length = field;

	if (parse_duration(text, length, err) < 0)
		return -EINVAL;
	if (*length > 0 && *length % SECOND == 0 && MINUTE % *length == 0)
		return 0;
	error_fill(err, -EINVAL, "'%s' does not divide a minute into whole seconds", text);
	return error_hint(err, "use 1s, 2s, 3s, 4s, 5s, 6s, 10s, 12s, 15s, 20s, 30s or 60s");
}

static int set_size(const struct option_spec *spec, void *field, const char *text,
		    struct error *err)
{
	uint64_t *value = field;

	if (parse_size(text, value, err) < 0)
		return -EINVAL;
	if (*value >= (uint64_t)spec->low)
		return 0;
	error_fill(err, -EINVAL, "'%s' is less than the least allowed, %s", text,
		   format_size(spec->low).text);
	return error_hint(err, "write a size with its unit, such as 500M");
}

static void release_text(void *field)
{
	free(*(char **)field);
	*(char **)field = NULL;
}

static int set_text(UNUSED const struct option_spec *spec, void *field, const char *text,
		    UNUSED struct error *err)
{
	release_text(field);
	*(char **)field = xstrdup(text);
	return 0;
}

static int set_address(const struct option_spec *spec, void *field, const char *text,
		       struct error *err)
{
	struct address address;

	if (!text_equal(text, "none") && address_parse(text, &address, err) < 0)
		return -EINVAL;
	return set_text(spec, field, text, err);
}

static void release_texts(void *field)
{
	text_vec *texts = field;

	vec_for_each(text, texts)
		free(*text);
	vec_free(texts);
}

static int add_label_key(UNUSED const struct option_spec *spec, void *field, const char *text,
			 struct error *err)
{
	static const char taken[] = "service release comm thread pid container pod namespace host "
				    "wait peer peer_service waiter waiter_service";
	struct label_keys *keys = field;
	size_t size = strlen(text);

	if (!size || size >= sizeof(keys->items->words) || strchr(text, ','))
		return error_set(err, -EINVAL, "a key must have 1 to %zu bytes, and no comma",
				 sizeof(keys->items->words) - 1);
	if (text_lists(taken, ' ', label_name_of(text, size).text) || text_after(text, "__"))
		return error_set(err, -EINVAL, "'%s' is a label of Smolder's own", text);
	if (keys->count == LABEL_KEYS_MAX)
		return error_set(err, -EINVAL, "there can be up to %d keys", LABEL_KEYS_MAX);
	keys->items[keys->count].size = size;
	memcpy(keys->items[keys->count++].words, text, size);
	return 0;
}

static void release_label_keys(void *field)
{
	*(struct label_keys *)field = (struct label_keys){};
}

static int add_text(UNUSED const struct option_spec *spec, void *field, const char *text,
		    UNUSED struct error *err)
{
	vec_push((text_vec *)field, xstrdup(text));
	return 0;
}

/* What follows http:// or https://, or NULL. */
static const char *after_scheme(const char *url)
{
	return text_after(url, "http://") ?: text_after(url, "https://");
}

/* The text is not quoted back, since a URL may hold a password. */
static int add_url(const struct option_spec *spec, void *field, const char *text, struct error *err)
{
	if (!after_scheme(text))
		return error_set(err, -EINVAL, "the URL must start with http:// or https://");
	return add_text(spec, field, text, err);
}

static int check_server_url(const char *text, struct error *err)
{
	AUTO_FREE char *shown = after_scheme(text) ? clickhouse_shown_url(text) : NULL;

	if (shown)
		return 0;
	error_fill(err, -EINVAL, "it is not an http:// or https:// URL");
	return error_hint(err, "name ClickHouse's HTTP port, as in http://clickhouse:8123");
}

static int set_server(const struct option_spec *spec, void *field, const char *text,
		      struct error *err)
{
	return check_server_url(text, err) ?: set_text(spec, field, text, err);
}

static int add_server(const struct option_spec *spec, void *field, const char *text,
		      struct error *err)
{
	return check_server_url(text, err) ?: add_text(spec, field, text, err);
}

/* Such a name goes into SQL as it is. */
static int set_sql_name(const struct option_spec *spec, void *field, const char *text,
			struct error *err)
{
	for (const char *at = text; *at; at++)
		if (!isalnum((unsigned char)*at) && *at != '_' && *at != '-')
			return error_set(err, -EINVAL,
					 "'%s' may hold only letters, digits, _ and -", text);
	return set_text(spec, field, text, err);
}

static int add_origin(const struct option_spec *spec, void *field, const char *text,
		      struct error *err)
{
	const char *host = after_scheme(text);

	if (text_equal(text, "*") || (host && *host && !strpbrk(host, "/*@, ")))
		return add_text(spec, field, text, err);
	error_fill(err, -EINVAL, "'%s' is not an origin", text);
	return error_hint(err, "write one scheme, host and port with no path, such as "
			       "https://grafana.example.com:3000");
}

static int add_host(const struct option_spec *spec, void *field, const char *text,
		    struct error *err)
{
	if (!strpbrk(text, "/*@, ") && (!strchr(text, ':') || text_ends_with(text, "]")))
		return add_text(spec, field, text, err);
	error_fill(err, -EINVAL, "'%s' is not a host's name", text);
	return error_hint(err, "write one name with no scheme or port, such as prof.example.com");
}

/* A directory service's names may hold spaces, so only a comma is taken for a list. */
static int add_user(const struct option_spec *spec, void *field, const char *text,
		    struct error *err)
{
	if (!strpbrk(text, ",:*") && !text_equal(text, "@"))
		return add_text(spec, field, text, err);
	error_fill(err, -EINVAL, "'%s' is not one user or group", text);
	return error_hint(err, "write a user's name or number, or @GROUP, and repeat %s for more",
			  spec->name);
}

typedef __typeof__((struct collector_options){}.pids) pid_vec;

static void release_pids(void *field)
{
	vec_free((pid_vec *)field);
}

static int add_pid(UNUSED const struct option_spec *spec, void *field, const char *text,
		   struct error *err)
{
	int64_t pid;

	if (parse_integer(text, 1, INT_MAX, &pid, err) < 0)
		return -EINVAL;
	vec_push((pid_vec *)field, (pid_t)pid);
	return 0;
}

static void release_labels(void *field)
{
	labels_free(field);
}

static int wrong_shape(const struct option_spec *spec, const char *text, struct error *err)
{
	return error_set(err, -EINVAL, "'%s' is not of the form %s", text, spec->value_name);
}

/* An empty value removes the label, which is how `host` is left off. */
static int set_label(const struct option_spec *spec, void *field, const char *text,
		     struct error *err)
{
	AUTO_FREE char *name = xstrdup(text);
	char *value = name;

	strsep(&value, "=");
	if (!value)
		return wrong_shape(spec, text, err);
	if (label_check_name(name, err) < 0)
		return -EINVAL;
	if (strlen(value) > LABEL_VALUE_MAX)
		return error_set(err, -EINVAL, "the value of '%s' is longer than %d bytes", name,
				 LABEL_VALUE_MAX);
	labels_set(field, name, value);
	return 0;
}

typedef __typeof__((struct collector_options){}.rules) rule_vec;

static void release_rules(void *field)
{
	rule_vec *rules = field;

	vec_for_each(rule, rules) {
		free(rule->field);
		free(rule->pattern);
		free(rule->service);
	}
	vec_free(rules);
}

static int add_rule(rule_vec *rules, const char *service, const char *field, const char *pattern,
		    struct error *err)
{
	AUTO(rules) struct rules *trial = NULL;

	vec_push(rules, { .field = xstrdup(field),
			  .pattern = xstrdup(pattern),
			  .service = service ? xstrdup(service) : NULL });
	return rules_new(&vec_last(rules), 1, &trial, err);
}

static int add_exclusion(const struct option_spec *spec, void *field, const char *text,
			 struct error *err)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *pattern = copy;

	strsep(&pattern, "=");
	if (!pattern || !*pattern)
		return wrong_shape(spec, text, err);
	return add_rule(field, NULL, copy, pattern, err);
}

static int add_service_rule(const struct option_spec *spec, void *field, const char *text,
			    struct error *err)
{
	AUTO_FREE char *service = xstrdup(text);
	char *pattern = service;
	char *matched;

	strsep(&pattern, "=");
	matched = strrchr(service, ':');
	if (!pattern || !*pattern || !matched || matched == service)
		return wrong_shape(spec, text, err);
	*matched++ = '\0';
	return add_rule(field, service, matched, pattern, err);
}

static void release_code_settings(void *field)
{
	code_settings_free(field);
}

static int add_code_rule(const struct option_spec *spec, void *field, const char *text,
			 struct error *err)
{
	return code_settings_add_rule(field, text, text_equal(spec->name, "own-code"), err);
}

static int add_source_url(UNUSED const struct option_spec *spec, void *field, const char *text,
			  struct error *err)
{
	return code_settings_add_link(field, text, err);
}

static const struct option_type as_switch = { set_switch, NULL, false };
static const struct option_type as_integer = { set_integer, NULL, false };
static const struct option_type as_duration = { set_duration, NULL, false };
static const struct option_type as_bucket = { set_bucket, NULL, false };
static const struct option_type as_size = { set_size, NULL, false };
static const struct option_type as_text = { set_text, release_text, false };
static const struct option_type as_address = { set_address, release_text, false };
static const struct option_type as_label_keys = { add_label_key, release_label_keys, true };
static const struct option_type as_labels = { set_label, release_labels, false };
static const struct option_type as_texts = { add_text, release_texts, true };
static const struct option_type as_urls = { add_url, release_texts, true };
static const struct option_type as_server = { set_server, release_text, false };
static const struct option_type as_servers = { add_server, release_texts, true };
static const struct option_type as_sql_name = { set_sql_name, release_text, false };
static const struct option_type as_origins = { add_origin, release_texts, true };
static const struct option_type as_hosts = { add_host, release_texts, true };
static const struct option_type as_users = { add_user, release_texts, true };
static const struct option_type as_scrapes = { add_scrape, release_texts, true };
static const struct option_type as_pids = { add_pid, release_pids, true };
/* Rules always add up: a flag must not quietly lift an exclusion that the file makes. */
static const struct option_type as_exclusions = { add_exclusion, release_rules, false };
static const struct option_type as_service_rules = { add_service_rule, release_rules, false };
static const struct option_type as_code_rules = { add_code_rule, release_code_settings, false };
static const struct option_type as_source_urls = { add_source_url, release_code_settings, false };

#define AT(field) offsetof(struct options, field)

/* The benchmark of verdicts builds a daemon with a higher one, to record its runs sooner. */
#ifndef HIGHEST_FREQUENCY
#define HIGHEST_FREQUENCY 999
#endif

const struct option_spec option_table[] = {
	{ "frequency", "HZ", &as_integer, AT(collector.frequency), "49",
	  "samples a second on each CPU, 1 to 999", .low = 1, .high = HIGHEST_FREQUENCY,
	  .heading = "Sampling" },
	{ "bucket", "DURATION", &as_bucket, AT(collector.bucket), "10s",
	  .help = "how often samples are stored; divides a minute" },
	{ "cgroup", "DIR", &as_texts, AT(collector.cgroups),
	  .help = "profile only this cgroup v2 subtree; repeatable" },
	{ "pid", "PID", &as_pids, AT(collector.pids),
	  .help = "profile only this process and its descendants; repeatable" },
	{ "no-offcpu", NULL, &as_switch, AT(collector.no_offcpu),
	  .help = "sample on-CPU time only" },
	{ "no-remote", NULL, &as_switch, AT(collector.no_remote),
	  .help = "neither time calls to peers nor count requests" },
	{ "preload-runtimes", NULL, &as_switch, AT(collector.preload_runtimes),
	  .help = "load every runtime's reader at the start" },
	{ "no-collect", NULL, &as_switch, AT(no_collect),
	  .help = "serve and import only; needs no privilege" },

	{ "label", "KEY=VALUE", &as_labels, AT(collector.labels),
	  .help = "put on all that is collected; repeatable", .heading = "Labels and names" },
	{ "label-from-env", "KEY=VARIABLE", &as_labels, AT(collector.labels_from_env),
	  .help = "label each process from its environment; repeatable" },
	{ "sample-label", "KEY", &as_label_keys, AT(collector.sample_labels),
	  .help = "label samples from this Go or OpenTelemetry label; repeatable" },
	{ "service-rule", "SERVICE:FIELD=PATTERN", &as_service_rules, AT(collector.rules),
	  .help = "name the service of matching processes; repeatable" },
	{ "exclude", "FIELD=PATTERN", &as_exclusions, AT(collector.rules),
	  .help = "leave matching processes out; repeatable" },
	{ "own-code", "PATTERN", &as_code_rules, AT(code),
	  .help = "functions, files or modules that are a service's own; repeatable" },
	{ "library-code", "PATTERN", &as_code_rules, AT(code),
	  .help = "those that are not; repeatable" },
	{ "source-url", "[FOLDER=]URL", &as_source_urls, AT(code),
	  .help = "link lines to a code host, with {path} and {line}; repeatable" },
	{ "debug-dir", "DIR", &as_texts, AT(collector.debug_dirs),
	  .help = "look here too for debug files; repeatable" },
	{ "debuginfod", "URL", &as_urls, AT(collector.debuginfod_urls),
	  .help = "fetch debug files from this server; repeatable" },
	{ "unwind-budget", "SIZE", &as_size, AT(collector.unwind_budget),
	  .help = "memory for unwind tables", .low = MIB(1) },
	{ "symbol-budget", "SIZE", &as_size, AT(collector.symbol_budget),
	  .help = "memory for symbol tables", .low = MIB(1) },

	{ "db", "FILE", &as_text, AT(db), "/var/lib/smolder/smolder.db",
	  "the store; made if missing", .heading = "Store" },
	{ "user", "NAME", &as_text, AT(user),
	  .help = "whom the server runs as, when started by root (the owner of the store's "
		  "folder)" },
	{ "retention", "DURATION", &as_duration, AT(retention), "30d", "how long profiles are kept",
	  .low = SECOND },
	{ "max-size", "SIZE", &as_size, AT(max_size), "2G",
	  "the most that the store and its log may take", .low = MIB(1) },
	{ "release-warmup", "DURATION", &as_duration, AT(release_warmup), "5m",
	  .help = "how much of a release's start its verdict leaves out" },

	{ "listen", "HOST:PORT", &as_address, AT(listen), "127.0.0.1:7451",
	  "where to serve, or none", .heading = "Access" },
	{ "allow-user", "USER", &as_users, AT(allowed_users),
	  .help = "this local user, or @GROUP, may read and write; repeatable" },
	{ "allow-reader", "USER", &as_users, AT(allowed_readers),
	  .help = "this local user, or @GROUP, may read; repeatable" },
	{ "token-file", "FILE", &as_text, AT(token_file),
	  .help = "tokens that may read and write, one a line" },
	{ "read-token-file", "FILE", &as_text, AT(read_token_file),
	  .help = "tokens that may only read" },
	{ "no-auth", NULL, &as_switch, AT(no_auth),
	  .help = "let in everyone who can reach the port" },
	{ "tls-cert", "FILE", &as_text, AT(tls_cert),
	  .help = "serve HTTPS with this PEM certificate chain" },
	{ "tls-key", "FILE", &as_text, AT(tls_key), .help = "the certificate's PEM key" },
	{ "allow-host", "NAME", &as_hosts, AT(allowed_hosts),
	  .help = "also answer to this Host, as behind a proxy; repeatable" },
	{ "cors-origin", "ORIGIN", &as_origins, AT(cors_origins),
	  .help = "let pages of this origin call the API; repeatable" },

	{ "scrape", "SERVICE=ADDRESS", &as_scrapes, AT(scrapes),
	  .help = "fetch this Go program's heap profile; repeatable",
	  .heading = "Pushes and scrapes" },
	{ "scrape-interval", "DURATION", &as_duration, AT(scrape_interval), "15s",
	  "how often each is fetched", .low = SECOND },
	{ "pushed-cpu", "CHOICE", &as_pushed_cpu, AT(pushed_cpu), "auto",
	  .help = "pushed time and sampled time: auto, apart or together" },

	{ "ship-to", "URL", &as_server, AT(fleet.ship_to),
	  .help = "also send profiles to this ClickHouse", .heading = "Fleet" },
	{ "ship-interval", "DURATION", &as_duration, AT(fleet.ship_interval), "0",
	  .help = "gather buckets for this long before sending them" },
	{ "ship-retention", "DURATION", &as_duration, AT(fleet.ship_retention), "30d",
	  "how long the fleet keeps what this host sends", .low = HOUR },
	{ "fleet", "URL", &as_server, AT(fleet.read_from),
	  .help = "answer queries from this ClickHouse" },
	{ "fleet-max-stacks", "N", &as_integer, AT(fleet.max_stacks), "100000",
	  "past this many, a fleet's answer is sampled", .low = 10, .high = 10000000 },
	{ "clickhouse-credentials", "FILE", &as_text, AT(fleet.credentials_file),
	  .help = "holds USER:PASSWORD" },
	{ "clickhouse-ca", "FILE", &as_text, AT(fleet.ca_file),
	  .help = "trust these PEM certificates, not the system's" },
	{ "clickhouse-database", "NAME", &as_sql_name, AT(fleet.database), "smolder",
	  .help = "where the tables are" },
	{ "clickhouse-cluster", "NAME", &as_sql_name, AT(fleet.cluster),
	  .help = "spread the tables over this cluster's shards" },
	{ "clickhouse-node", "URL", &as_servers, AT(fleet.nodes),
	  .help = "each server of a cluster with no Keeper; repeatable" },

	{ "max-connections", "N", &as_integer, AT(max_connections), "128",
	  "open connections; past it the idlest is closed", .low = 4, .high = 512,
	  .heading = "Limits" },
	{ "client-timeout", "DURATION", &as_duration, AT(client_timeout), "30s",
	  "how long a client may take over a request", .low = SECOND },
	{ "max-queries", "N", &as_integer, AT(max_queries), "2",
	  "queries that run at once; others wait their turn", .low = 1, .high = 64 },
	{ "query-timeout", "DURATION", &as_duration, AT(query_timeout), "60s",
	  "how long a query may wait, and how long it may run", .low = MILLISECOND },
	{ "query-memory", "SIZE", &as_size, AT(query_memory), "512M", "memory for one query",
	  .low = MIB(1) },
	{ "import-memory", "SIZE", &as_size, AT(import_memory), "1G", "memory for one import",
	  .low = MIB(1) },

	{ "verbose", NULL, &as_switch, AT(verbose), .help = "log each request and bucket",
	  .heading = "General" },
	{},
};
