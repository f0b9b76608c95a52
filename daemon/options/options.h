/* smolderd's settings. One table feeds the flags, the config file and the help. */
#pragma once

#include "api/code_settings.h"
#include "collect/collector.h"
#include "fleet/settings.h"

#define DEFAULT_CONFIG "/etc/smolder/smolderd.conf"

#define EXIT_USAGE 2

typedef VEC(char *) text_vec;

enum action { ACTION_RUN, ACTION_CHECK, ACTION_HELP, ACTION_VERSION };

/* Whether pushed time goes to the kinds that the collector has, or to kinds of its own. */
enum pushed_cpu { PUSHED_CPU_AUTO, PUSHED_CPU_APART, PUSHED_CPU_TOGETHER };

/* Owns its strings. Those without a default are NULL unless they were given. */
struct options {
	enum action action;
	char *config; /* the file that was read, or NULL */

	char *db, *user;
	int64_t retention;
	uint64_t max_size;
	int64_t release_warmup;

	struct code_settings code;

	bool no_collect;
	struct collector_options collector;

	char *listen;
	char *token_file, *read_token_file;
	text_vec allowed_users, allowed_readers; /* names, numbers, and groups as @NAME */
	bool no_auth;
	char *tls_cert, *tls_key;
	text_vec allowed_hosts, cors_origins;

	int64_t max_connections, max_queries;
	int64_t client_timeout, query_timeout;
	uint64_t query_memory, import_memory;

	text_vec scrapes; /* each as scrape_target_parse() takes it */
	int64_t scrape_interval;
	enum pushed_cpu pushed_cpu;

	struct fleet_options fleet;

	bool verbose;
};

/* Applies the defaults, then the config file, then the flags, and checks that they agree.
 * Every failure is the user's to mend. Call options_free() either way. */
MUST_CHECK int options_load(struct options *options, int argc, char **argv, struct error *err);

static inline bool options_serve_http(const struct options *options)
{
	return strcmp(options->listen, "none") != 0;
}

void options_add_help(struct buf *out);

void options_free(struct options *options);
DEFINE_AUTO_VALUE(options, options_free);
