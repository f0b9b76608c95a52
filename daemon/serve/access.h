/* Who may ask what: tokens, local users, the Host check, and the rules for pages of other sites.
 * It never changes once loaded, so threads may share it. */
#pragma once

#include "api/api.h"
#include "options/options.h"
#include "serve/socket_owner.h"

struct caller {
	uid_t owner; /* of the connection's other end, or NO_OWNER */

	/* What the request says of itself. Each is NULL where it has no such header. */
	const char *token; /* Bearer, or the password of Basic */
	const char *host, *origin, *fetch_site;
};

struct access;

/* Reads the token files. -EINVAL if the address is not on loopback and nothing guards it.
 * `options` must outlive the result. */
MUST_CHECK int access_load(const struct options *options, bool loopback, struct access **ret,
			   struct error *err);
void access_free(struct access *access);
DEFINE_AUTO(access, access_free);

/* -EPERM for a name that is not this server's, as a page sends after rebinding its DNS name. */
MUST_CHECK int access_check_host(const struct access *access, const struct caller *caller,
				 struct error *err);

/* -ENOKEY if a token is needed, or is wrong.
 * -EPERM if the token, the local user or the calling page may not do this. */
MUST_CHECK int access_check(const struct access *access, const struct caller *caller,
			    enum api_access needed, struct error *err);

/* The value for Access-Control-Allow-Origin, or NULL if that origin may not read replies. */
const char *access_allowed_origin(const struct access *access, const char *origin);
