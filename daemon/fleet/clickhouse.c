#include "fleet/clickhouse.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdarg.h>

#include "base/clock.h"
#include "base/gzip.h"
#include "base/text.h"
#include "base/version.h"

#define CONNECT_SECONDS 5L
#define SILENCE_SECONDS 120L
#define MAX_CREDENTIALS KIB(4)
#define MAX_REPLY	MIB(256) /* where there is no budget */
#define MAX_COMPLAINT	300

/* From ClickHouse's ErrorCodes.cpp. */
enum {
	UNKNOWN_TABLE = 60,
	UNKNOWN_DATABASE = 81,
	TIMEOUT_EXCEEDED = 159,
	TOO_SLOW = 160,
	READONLY = 164,
	BAD_GET = 170,
	UNKNOWN_USER = 192,
	WRONG_PASSWORD = 193,
	REQUIRED_PASSWORD = 194,
	MEMORY_LIMIT_EXCEEDED = 241,
	TOO_MANY_PARTS = 252,
	TABLE_SIZE_EXCEEDS_MAX_DROP_SIZE_LIMIT = 359,
	ACCESS_DENIED = 497,
	AUTHENTICATION_FAILED = 516,
	CLUSTER_DOESNT_EXIST = 701,
};

struct clickhouse {
	const struct fleet_account *account;
	char *url, *shown_url;
	const struct budget *budget;
	const _Atomic int64_t *deadline;
	CURL *curl;
	uint64_t bytes_sent;
	VEC(const char *) turned_off; /* settings */
};

struct http_call {
	struct clickhouse *server;
	const char *sql;
	bool outside_database;
	const struct attachment *attachments;
	const struct buf *gzipped; /* rows to insert, or NULL */
	struct buf *reply;

	CURLU *url;
	curl_mime *form;
	struct curl_slist *headers;
	char problem[CURL_ERROR_SIZE];
	struct error stopped; /* why a callback ended it */
};

static int parse_credentials(struct fleet_account *account, char *text, struct error *err)
{
	char *password = text;

	text[strcspn(text, "\r\n")] = '\0';
	strsep(&password, ":");
	if (!password || !*text) {
		error_fill(err, -EINVAL, "its first line is not of the form USER:PASSWORD");
		return error_hint(err,
				  "for an account with no password, end the line at the colon");
	}
	account->user = xstrdup(text);
	account->password = xstrdup(password);
	return 0;
}

int fleet_account_load(const struct fleet_options *options, struct fleet_account **ret,
		       struct error *err)
{
	AUTO(fleet_account) struct fleet_account *account = xcalloc(1, sizeof(*account));
	AUTO(buf) struct buf text = {};
	const char *path = options->credentials_file;

	account->options = options;
	if (path && (buf_read_file(&text, path, MAX_CREDENTIALS, err) < 0 ||
		     parse_credentials(account, buf_text(&text), err) < 0))
		return error_wrap(err, "bad --clickhouse-credentials");
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
		return error_set(err, -EIO, "cannot set libcurl up");
	*ret = MOVE(account);
	return 0;
}

int fleet_account_check_ca(const struct fleet_account *account, struct error *err)
{
	const char *path = account->options->ca_file;

	if (!path || access(path, R_OK) == 0)
		return 0;
	error_errno(err, "bad --clickhouse-ca: cannot read %s", path);
	return error_hint(err, "the user that owns the store must be able to read it");
}

void fleet_account_free(struct fleet_account *account)
{
	if (!account)
		return;
	free(account->user);
	free(account->password);
	free(account);
}

char *clickhouse_shown_url(const char *url)
{
	static const CURLUPart hidden[] = { CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY,
					    CURLUPART_FRAGMENT };
	CURLU *parts = curl_url();
	char *text = NULL, *shown = NULL;

	if (curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK) {
		for (size_t i = 0; i < ARRAY_SIZE(hidden); i++)
			curl_url_set(parts, hidden[i], NULL, 0);
		if (curl_url_get(parts, CURLUPART_URL, &text, 0) == CURLUE_OK)
			shown = xstrndup(text, strlen(text) - text_ends_with(text, "/"));
	}
	curl_free(text);
	curl_url_cleanup(parts);
	return shown;
}

struct clickhouse *clickhouse_new(const struct fleet_account *account, const char *url,
				  const struct budget *budget, const _Atomic int64_t *deadline)
{
	struct clickhouse *server = xmalloc(sizeof(*server));

	*server = (struct clickhouse){ .account = account,
				       .url = xstrdup(url),
				       .shown_url = clickhouse_shown_url(url) ?: xstrdup("?"),
				       .budget = budget,
				       .deadline = deadline,
				       .curl = curl_easy_init() };
	if (!server->curl)
		abort();
	return server;
}

struct clickhouse *clickhouse_peer(const struct clickhouse *server, const char *url)
{
	struct clickhouse *peer = clickhouse_new(server->account, url ?: server->url,
						 server->budget, server->deadline);

	vec_for_each(name, &server->turned_off)
		vec_push(&peer->turned_off, *name);
	return peer;
}

void clickhouse_free(struct clickhouse *server)
{
	if (!server)
		return;
	curl_easy_cleanup(server->curl);
	free(server->url);
	free(server->shown_url);
	vec_free(&server->turned_off);
	free(server);
}

const struct fleet_options *clickhouse_options(const struct clickhouse *server)
{
	return server->account->options;
}

uint64_t clickhouse_bytes_sent(const struct clickhouse *server)
{
	return server->bytes_sent;
}

static bool must_stop(struct http_call *call)
{
	const struct clickhouse *server = call->server;
	int64_t deadline = server->deadline ? *server->deadline : 0;

	if (deadline && clock_monotonic() > deadline)
		error_fill(&call->stopped, -ETIME, "ClickHouse at %s did not answer in time",
			   server->shown_url);
	else if (!server->budget && call->reply->size > MAX_REPLY)
		error_fill(&call->stopped, -ENOMEM, "ClickHouse's answer is too large");
	else
		return budget_check(server->budget, call->reply->size, &call->stopped) < 0;
	return true;
}

static size_t receive(char *data, size_t size, size_t count, void *context)
{
	struct http_call *call = context;

	buf_add(call->reply, data, size * count);
	return must_stop(call) ? 0 : size * count;
}

static int progress(void *call, UNUSED curl_off_t to_get, UNUSED curl_off_t got,
		    UNUSED curl_off_t to_send, UNUSED curl_off_t sent)
{
	return must_stop(call);
}

static PRINTF(2, 3) void add_param(struct http_call *call, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		abort();
	va_end(arguments);
	curl_url_set(call->url, CURLUPART_QUERY, text, CURLU_APPENDQUERY | CURLU_URLENCODE);
}

static void add_settings(struct http_call *call)
{
	const struct budget *budget = call->server->budget;

	if (!call->outside_database)
		add_param(call, "database=%s", clickhouse_options(call->server)->database);
	/* Without these, a late error or a shard that is down would still give status 200. */
	add_param(call, "wait_end_of_query=1");
	add_param(call, "insert_distributed_sync=1");
	add_param(call, "skip_unavailable_shards=0");
	vec_for_each(name, &call->server->turned_off)
		add_param(call, "%s=0", *name);
	if (budget && budget->deadline)
		add_param(call, "max_execution_time=%" PRId64,
			  MAX(budget->deadline - clock_monotonic(), 0) / SECOND + 1);
}

static void attach(struct http_call *call, const struct attachment *table)
{
	curl_mimepart *part = curl_mime_addpart(call->form);

	add_param(call, "%s_structure=%s", table->name, table->structure);
	add_param(call, "%s_format=RowBinary", table->name);
	curl_mime_name(part, table->name);
	curl_mime_filename(part, table->name);
	curl_mime_data(part, table->rows->data, table->rows->size);
}

static void set_body(struct http_call *call)
{
	CURL *curl = call->server->curl;
	const struct buf *rows = call->gzipped;

	if (rows || call->attachments)
		add_param(call, "query=%s", call->sql);
	if (call->attachments) {
		call->form = curl_mime_init(curl);
		for (const struct attachment *table = call->attachments; table->name; table++)
			attach(call, table);
		curl_easy_setopt(curl, CURLOPT_MIMEPOST, call->form);
		/* An old server may leave a form's last bytes unread, and take them for the next
		 * request. */
		curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
		return;
	}
	if (rows)
		call->headers = curl_slist_append(call->headers, "Content-Encoding: gzip");
	call->headers = curl_slist_append(call->headers, "Content-Type: application/octet-stream");
	curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
			 (curl_off_t)(rows ? rows->size : strlen(call->sql)));
	curl_easy_setopt(curl, CURLOPT_POSTFIELDS, rows ? rows->data : call->sql);
}

static void set_transport(struct http_call *call)
{
	const struct fleet_account *account = call->server->account;
	const char *url = call->server->shown_url;
	CURL *curl = call->server->curl;

	curl_easy_setopt(curl, CURLOPT_CURLU, call->url);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, call->headers);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "smolderd/" SMOLDER_VERSION);
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	if (!call->server->budget) {
		curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
		curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, SILENCE_SECONDS);
	}
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, call);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, progress);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, call);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, call->problem);
	/* A proxy's loopback is not ours. */
	if (strstr(url, "://127.0.0.") || strstr(url, "://localhost") || strstr(url, "://[::1]"))
		curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
	if (account->options->ca_file) {
		curl_easy_setopt(curl, CURLOPT_CAINFO, account->options->ca_file);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
	if (account->user) {
		curl_easy_setopt(curl, CURLOPT_USERNAME, account->user);
		curl_easy_setopt(curl, CURLOPT_PASSWORD, account->password);
	}
}

static int unreachable(const struct http_call *call, CURLcode code, struct error *err)
{
	error_fill(err, -EBUSY, "cannot reach ClickHouse at %s: %s", call->server->shown_url,
		   code == CURLE_COULDNT_CONNECT || !*call->problem ? curl_easy_strerror(code) :
								      call->problem);
	if (code == CURLE_PEER_FAILED_VERIFICATION)
		return error_hint(err, "give its certificate authority with --clickhouse-ca");
	return error_hint(err, "check that it runs, and that this is its HTTP port");
}

static int explain(long code, struct error *err)
{
	switch (code) {
	case UNKNOWN_TABLE:
	case UNKNOWN_DATABASE:
		return err->code = -ENODATA;
	case TIMEOUT_EXCEEDED:
	case TOO_SLOW:
		return err->code = -ETIME;
	case MEMORY_LIMIT_EXCEEDED:
		return err->code = -ENOMEM;
	case TABLE_SIZE_EXCEEDS_MAX_DROP_SIZE_LIMIT:
		return err->code = -EFBIG;
	case UNKNOWN_USER:
	case WRONG_PASSWORD:
	case REQUIRED_PASSWORD:
	case AUTHENTICATION_FAILED:
		return error_hint(err, "check the file of --clickhouse-credentials");
	case READONLY:
	case ACCESS_DENIED:
		return error_hint(err, "the account lacks a right; one that only reads needs "
				       "readonly=2");
	case BAD_GET:
	case CLUSTER_DOESNT_EXIST:
		return error_hint(err, "--clickhouse-cluster must name one of system.clusters");
	case TOO_MANY_PARTS:
		return error_hint(err, "raise --ship-interval, or give the account async_insert=1");
	default:
		return error_code(err->code);
	}
}

/* The status says little, as old servers give 500 for everything; the body has the real code. */
static int refused(struct http_call *call, long status, struct error *err)
{
	AUTO(buf) struct buf shown = {};
	char *body = buf_text(call->reply);
	const char *code = text_after(body, "Code: ");
	char *words = strstr(body, "Exception: ");
	/* A shard that lacks a table counts as one that cannot be reached, but for these words. */
	bool shard_lacks_table = strstr(body, "There is no table");

	if (!code || !words) {
		error_fill(err, -EBUSY, "%s answered with HTTP status %ld", call->server->shown_url,
			   status);
		return error_hint(err, "check that this is ClickHouse's HTTP port, usually 8123");
	}
	words += strlen("Exception: ");
	words[MIN(strcspn(words, "\n"), MAX_COMPLAINT)] = '\0';
	*(strstr(words, ", e.what()") ?: words + strlen(words)) = '\0';
	text_add_printable(&shown, words);
	error_fill(err, -EBUSY, "ClickHouse at %s says: %s", call->server->shown_url,
		   buf_text(&shown));
	return explain(shard_lacks_table ? UNKNOWN_TABLE : strtol(code, NULL, 10), err);
}

static int exchange(struct http_call *call, struct error *err)
{
	CURL *curl = call->server->curl;
	CURLcode code;
	long status = 0;

	if (curl_url_set(call->url, CURLUPART_URL, call->server->url, 0) != CURLUE_OK)
		return error_set(err, -EINVAL, "ClickHouse's URL is malformed");
	call->headers = curl_slist_append(NULL, "Expect:");
	add_settings(call);
	set_body(call);
	set_transport(call);
	code = must_stop(call) ? CURLE_ABORTED_BY_CALLBACK : curl_easy_perform(curl);
	if (code != CURLE_OK && call->stopped.code) {
		*err = call->stopped;
		return error_code(err->code);
	}
	if (code != CURLE_OK)
		return unreachable(call, code, err);
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	return status == 200 ? 0 : refused(call, status, err);
}

static int perform(struct http_call call, struct error *err)
{
	AUTO(buf) struct buf unwanted = {};
	int result;

	call.reply = call.reply ?: &unwanted;
	call.url = curl_url();
	result = exchange(&call, err);
	curl_easy_reset(call.server->curl);
	curl_mime_free(call.form);
	curl_slist_free_all(call.headers);
	curl_url_cleanup(call.url);
	/* A web server's page is no acknowledgement. */
	if (result == 0 && call.gzipped && unwanted.size)
		return refused(&call, 200, err);
	return result;
}

int clickhouse_select(struct clickhouse *server, const char *sql,
		      const struct attachment *attachments, struct buf *rows, struct error *err)
{
	AUTO_FREE char *formatted = xasprintf("%s FORMAT RowBinary", sql);

	rows->size = 0;
	return perform(
		(struct http_call){ server, formatted, .attachments = attachments, .reply = rows },
		err);
}

int clickhouse_number(struct clickhouse *server, uint64_t *ret, struct error *err,
		      const char *format, ...)
{
	AUTO(buf) struct buf reply = {};
	AUTO_FREE char *sql = NULL;
	struct cursor rows;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&sql, format, arguments) < 0)
		abort();
	va_end(arguments);
	if (clickhouse_select(server, sql, NULL, &reply, err) < 0)
		return error_code(err->code);
	rows = cursor_over(reply.data, reply.size);
	*ret = reply.size ? cursor_u64(&rows) : 0;
	return clickhouse_check_rows(&rows, err);
}

int clickhouse_turn_off(struct clickhouse *server, const char *setting, struct error *err)
{
	uint64_t known;

	if (clickhouse_number(server, &known, err,
			      "SELECT count() FROM system.settings WHERE name = '%s'", setting) < 0)
		return error_code(err->code);
	if (known)
		vec_push(&server->turned_off, setting);
	return 0;
}

int clickhouse_run(struct clickhouse *server, const char *sql, const struct attachment *attachments,
		   struct error *err)
{
	return perform((struct http_call){ server, sql, .attachments = attachments }, err);
}

int clickhouse_define(struct clickhouse *server, const char *sql, struct error *err)
{
	return perform((struct http_call){ server, sql, .outside_database = true }, err);
}

int clickhouse_insert(struct clickhouse *server, const char *into, const struct buf *rows,
		      struct error *err)
{
	AUTO_FREE char *sql = xasprintf("INSERT INTO %s FORMAT RowBinary", into);
	AUTO(buf) struct buf gzipped = {};

	if (!rows->size)
		return 0;
	gzip_compress(rows->data, rows->size, &gzipped);
	if (perform((struct http_call){ server, sql, .gzipped = &gzipped }, err) < 0)
		return error_code(err->code);
	server->bytes_sent += gzipped.size;
	return 0;
}

int clickhouse_check_rows(const struct cursor *rows, struct error *err)
{
	if (!rows->failed && !cursor_left(rows))
		return 0;
	error_fill(err, -EPROTO, "ClickHouse's answer is not in the form that was asked for");
	return error_hint(err, "check that the URL is ClickHouse's, and its tables Smolder's");
}
