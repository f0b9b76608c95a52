/* The address that the server listens on, and its socket. */
#pragma once

#include <netdb.h>

#include "options/address.h"

bool address_is_loopback(const struct sockaddr *address);

struct listener {
	struct sockaddr_storage address;
	socklen_t address_size;
	bool loopback;
	/* HOST:PORT in numbers; once bound, with the real port. */
	char text[NI_MAXHOST + NI_MAXSERV + 4];
};

MUST_CHECK int listener_resolve(const char *text, struct listener *ret, struct error *err);

/* Returns the listening socket. */
MUST_CHECK int listener_bind(struct listener *listener, struct error *err);
