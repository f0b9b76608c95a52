/* A host and a port, as an option gives them. */
#pragma once

#include "base/error.h"

struct address {
	char host[256]; /* with no brackets; empty for every interface */
	uint16_t port;
};

/* HOST:PORT, [IPV6]:PORT or :PORT. Looks nothing up. */
MUST_CHECK int address_parse(const char *text, struct address *ret, struct error *err);
