#include "check.h"

#include <libgen.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "serve/http.h"
#include "serve/user.h"
#include "store/store.h"

/* Each describes what it found in `found`. */
static int check_config(const struct options *options, struct buf *found, UNUSED struct error *err)
{
	buf_add_text(found, options->config ?: "no file at " DEFAULT_CONFIG ", so defaults apply");
	return 0;
}

static int check_sampling(const struct options *options, struct buf *found, struct error *err)
{
	if (options->no_collect) {
		buf_add_text(found, "not needed with --no-collect");
		return 0;
	}
	buf_add_text(found, "the kernel and these privileges allow it");
	return collector_check(&options->collector, err);
}

static int check_access(const struct options *options, struct buf *found, struct error *err)
{
	AUTO(http) struct http *http = NULL;
	bool guarded = options->token_file || options->read_token_file;

	if (!options_serve_http(options)) {
		buf_add_text(found, "no HTTP, with --listen none");
		return 0;
	}
	if (http_open(options, &http, err) < 0)
		return error_code(err->code);
	buf_printf(found, "%s, %s", http_url(http),
		   guarded	    ? "with tokens" :
		   options->no_auth ? "open to everyone" :
				      "for root, admins and the group smolder");
	vec_for_each(user, &options->allowed_users)
		buf_printf(found, "; %s may write", *user);
	vec_for_each(user, &options->allowed_readers)
		buf_printf(found, "; %s may read", *user);
	return 0;
}

/* The store's own daemon holds the port too, and checking a config before a restart is usual. */
static int check_port(const struct options *options, struct buf *found, struct error *err)
{
	struct listener listener;
	AUTO_CLOSE int socket = -1;

	if (!options_serve_http(options)) {
		buf_add_text(found, "not needed");
		return 0;
	}
	if (listener_resolve(options->listen, &listener, err) < 0)
		return error_code(err->code);
	socket = listener_bind(&listener, err);
	buf_printf(found, "%s is %s", listener.text,
		   socket >= 0 ? "free" : "in use, which is right only if smolderd runs there now");
	return socket >= 0 || socket == -EADDRINUSE ? 0 : socket;
}

static int describe_store(const struct options *options, struct buf *found, struct error *err)
{
	struct store_options settings = { .path = options->db, .mode = STORE_READ };
	AUTO(store) struct store *store = NULL;
	struct store_status status = {};

	if (access(options->db, F_OK) < 0) {
		buf_add_text(found, "will be made");
		return 0;
	}
	if (store_open(&settings, &store, err) < 0)
		return error_code(err->code);
	store_get_status(store, &status);
	buf_printf(found, "holds %s in format %d", format_size(status.bytes).text, status.format);
	return 0;
}

static int check_store(const struct options *options, struct buf *found, struct error *err)
{
	AUTO_FREE char *path = xstrdup(options->db);
	char *folder = dirname(path);
	struct user user;

	if (user_choose(options->user, options->db, &user, err) < 0)
		return error_code(err->code);
	buf_printf(found, "%s, as the user '%s', ", options->db, user.name);
	if (access(folder, F_OK) < 0 && errno == ENOENT && access(dirname(folder), W_OK) == 0) {
		buf_add_text(found, "will be made with its folder");
		return 0;
	}
	if (user_assume(&user, err) < 0 || user_check_store(&user, options->db, err) < 0)
		return error_code(err->code);
	return describe_store(options, found, err);
}

/* The store's comes last, since it gives up the privileges that the others test. */
static const struct {
	const char *name;
	int (*run)(const struct options *options, struct buf *found, struct error *err);
} checks[] = {
	{ "config", check_config },	{ "access", check_access }, { "port", check_port },
	{ "sampling", check_sampling }, { "store", check_store },
};

int check_run(const struct options *options)
{
	int status = EXIT_SUCCESS;

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		AUTO(buf) struct buf found = {};
		AUTO(buf) struct buf line = {};
		struct error err = {};
		bool failed = checks[i].run(options, &found, &err) < 0;

		if (failed) {
			found.size = 0;
			buf_printf(&found, "%s%s%s", err.message, *err.hint ? "; " : "", err.hint);
			status = EXIT_FAILURE;
		}
		text_add_printable(&line, buf_text(&found));
		printf("%-4s  %-8s  %s\n", failed ? "FAIL" : "ok", checks[i].name, buf_text(&line));
	}
	return status;
}
