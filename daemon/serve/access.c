#include "serve/access.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "base/log.h"
#include "base/text.h"
#include "serve/local_users.h"

#define TOKEN_FILE_MAX KIB(64)

struct token {
	char *text;
	bool may_write;
};

struct access {
	const struct options *options;
	bool checks_host;
	VEC(struct token) tokens;
};

static char *trim(char *text)
{
	size_t length;

	text += strspn(text, " \t\r");
	length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text;
}

static bool fits_a_header(const char *token)
{
	for (; *token; token++)
		if (*token <= ' ' || *token > '~')
			return false;
	return true;
}

/* No message quotes the file's content. */
static int parse_tokens(struct access *access, struct buf *text, bool may_write, struct error *err)
{
	char *rest = buf_text(text);
	size_t before = access->tokens.count;
	char *line;

	if (strlen(rest) != text->size)
		return error_set(err, -EBADMSG, "it holds NUL bytes, as a UTF-16 file does");
	rest += text_after(rest, "\xef\xbb\xbf") ? 3 : 0;
	for (int number = 1; (line = strsep(&rest, "\n")); number++) {
		line = trim(line);
		if (!*line || *line == '#')
			continue;
		if (!fits_a_header(line))
			return error_set(err, -EBADMSG,
					 "line %d holds a space or a character that is not ASCII",
					 number);
		vec_push(&access->tokens, { xstrdup(line), may_write });
	}
	return access->tokens.count > before ? 0 : error_set(err, -EBADMSG, "it holds no token");
}

static int read_tokens(struct access *access, const char *path, bool may_write, struct error *err)
{
	const char *flag = may_write ? "--token-file" : "--read-token-file";
	AUTO(buf) struct buf text = {};

	if (!path)
		return 0;
	if (buf_read_file(&text, path, TOKEN_FILE_MAX, err) < 0)
		return error_wrap(err, "bad %s", flag);
	if (parse_tokens(access, &text, may_write, err) == 0)
		return 0;
	error_prefix(err, "bad %s %s", flag, path);
	return error_hint(err, "put one token on each line; openssl rand -hex 32 makes one");
}

int access_load(const struct options *options, bool loopback, struct access **ret,
		struct error *err)
{
	AUTO(access) struct access *access = xcalloc(1, sizeof(*access));

	access->options = options;
	access->checks_host = loopback || options->allowed_hosts.count;
	if (read_tokens(access, options->token_file, true, err) < 0 ||
	    read_tokens(access, options->read_token_file, false, err) < 0)
		return error_code(err->code);
	if (!loopback && !access->tokens.count && !options->no_auth) {
		error_fill(err, -EINVAL, "--listen %s is open to other hosts, and no token is set",
			   options->listen);
		return error_hint(err, "add --token-file FILE, or --no-auth if the network is "
				       "trusted");
	}
	local_users_warn_of_unknown(options);
	*ret = MOVE(access);
	return 0;
}

void access_free(struct access *access)
{
	if (!access)
		return;
	vec_for_each(token, &access->tokens)
		free(token->text);
	vec_free(&access->tokens);
	free(access);
}

static bool is_listed(const text_vec *list, const char *text)
{
	vec_for_each(item, list)
		if (strcasecmp(*item, text) == 0)
			return true;
	return false;
}

static bool names_loopback(const char *name)
{
	struct in_addr address;

	if (inet_pton(AF_INET, name, &address) == 1)
		return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return strcasecmp(name, "localhost") == 0 || text_equal(name, "[::1]");
}

/* Browsers always send a Host, and only they can be lured here. */
static bool names_us(const struct access *access, const char *host)
{
	AUTO_FREE char *name = xstrdup(host ?: "localhost");
	char *port = strrchr(name, ':');

	if (port && !strchr(port, ']'))
		*port = '\0';
	return names_loopback(name) || is_listed(&access->options->allowed_hosts, name);
}

int access_check_host(const struct access *access, const struct caller *caller, struct error *err)
{
	if (!access->checks_host || names_us(access, caller->host))
		return 0;
	error_fill(err, -EPERM, "this daemon does not answer to the Host '%.80s'", caller->host);
	return error_hint(err, "use localhost, or start smolderd with --allow-host for that name");
}

/* Takes a time that depends only on the offered text's length. */
static bool same_secret(const char *secret, const char *offered)
{
	size_t secret_length = strlen(secret);
	size_t length = strlen(offered);
	volatile size_t difference = secret_length ^ length;

	for (size_t i = 0; i < length; i++)
		difference |= (unsigned char)(offered[i] ^ secret[i % secret_length]);
	return difference == 0;
}

static int check_token(const struct access *access, const char *offered, bool writes,
		       struct error *err)
{
	bool known = false;
	bool may_write = false;

	vec_for_each(token, &access->tokens) {
		bool same = same_secret(token->text, offered ?: "");

		known |= same;
		may_write |= same && token->may_write;
	}
	if (!known) {
		error_fill(err, -ENOKEY, offered ? "the token is wrong" : "a token is needed");
		return error_hint(err,
				  "send 'Authorization: Bearer TOKEN', or the token as a Basic "
				  "password; the client reads SMOLDER_TOKEN");
	}
	if (writes && !may_write) {
		error_fill(err, -EPERM, "this token is read-only");
		return error_hint(err, "use one from the daemon's --token-file");
	}
	return 0;
}

static int check_owner(const struct access *access, uid_t owner, enum user_rights needed,
		       struct error *err)
{
	if (owner == NO_OWNER) {
		error_fill(err, -EPERM, "cannot tell which user of this host is calling");
		return error_hint(err, "connect from this host and keep the connection open until "
				       "the reply, or start smolderd with --token-file");
	}
	if (local_user_check(access->options, owner, needed, err) == 0)
		return 0;
	/* A dashboard that is shut out may show its users no reason. */
	log_warning(err, "refused a request");
	return -EPERM;
}

/* Where there are tokens, only a user whom the settings name does without one. A web site could
 * borrow that user's browser through a name of its own, so the Host must be one of ours. */
static bool needs_no_token(const struct access *access, const struct caller *caller,
			   enum user_rights needed)
{
	return !caller->token && caller->owner != NO_OWNER && names_us(access, caller->host) &&
	       local_user_listed_rights(access->options, caller->owner) >= needed;
}

static int check_identity(const struct access *access, const struct caller *caller, bool writes,
			  struct error *err)
{
	enum user_rights needed = writes ? RIGHTS_FULL : RIGHTS_READ;

	if (access->options->no_auth)
		return 0;
	if (!access->tokens.count)
		return check_owner(access, caller->owner, needed, err);
	if (needs_no_token(access, caller, needed))
		return 0;
	return check_token(access, caller->token, writes, err);
}

/* Browsers send Sec-Fetch-Site only to HTTPS and localhost; elsewhere Origin has to tell. */
static bool is_cross_site(const struct caller *caller)
{
	const char *origin_host;

	if (caller->fetch_site)
		return !text_equal(caller->fetch_site, "same-origin") &&
		       !text_equal(caller->fetch_site, "none");
	if (!caller->origin)
		return false;
	origin_host = strstr(caller->origin, "://");
	return !origin_host || !caller->host || strcasecmp(origin_host + 3, caller->host) != 0;
}

int access_check(const struct access *access, const struct caller *caller, enum api_access needed,
		 struct error *err)
{
	if (needed == ACCESS_PUBLIC)
		return 0;
	if (check_identity(access, caller, needed == ACCESS_WRITE, err) < 0)
		return error_code(err->code);
	if (needed == ACCESS_WRITE && is_cross_site(caller) &&
	    !(caller->origin && is_listed(&access->options->cors_origins, caller->origin))) {
		error_fill(err, -EPERM, "a page of another origin (%.80s) may not write",
			   caller->origin ?: "unnamed");
		return error_hint(err, "to allow it, start smolderd with --cors-origin for it");
	}
	return 0;
}

const char *access_allowed_origin(const struct access *access, const char *origin)
{
	if (!origin)
		return NULL;
	if (is_listed(&access->options->cors_origins, origin))
		return origin;
	return is_listed(&access->options->cors_origins, "*") ? "*" : NULL;
}
