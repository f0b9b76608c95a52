#include "serve/listener.h"

#include <netinet/in.h>
#include <stdio.h>

#include "base/text.h"

bool address_is_loopback(const struct sockaddr *address)
{
	const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)address;
	const struct sockaddr_in *v4 = (const struct sockaddr_in *)address;

	if (address->sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr) ||
		       (IN6_IS_ADDR_V4MAPPED(&v6->sin6_addr) &&
			v6->sin6_addr.s6_addr[12] == IN_LOOPBACKNET);
	return ntohl(v4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static void describe(struct listener *listener)
{
	char host[NI_MAXHOST] = "?";
	char port[NI_MAXSERV] = "?";

	getnameinfo((struct sockaddr *)&listener->address, listener->address_size, host,
		    sizeof(host), port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
	snprintf(listener->text, sizeof(listener->text),
		 listener->address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

/* Clients try `localhost` on both families, but scripts mostly write 127.0.0.1. */
static const struct addrinfo *prefer_ipv4(const struct addrinfo *found)
{
	for (const struct addrinfo *at = found; at; at = at->ai_next)
		if (at->ai_family == AF_INET)
			return at;
	return found;
}

int listener_resolve(const char *text, struct listener *ret, struct error *err)
{
	struct addrinfo hints = { .ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM };
	const struct addrinfo *chosen;
	struct addrinfo *found;
	struct address address;
	char port[8];
	int r;

	if (address_parse(text, &address, err) < 0)
		return -EINVAL;
	snprintf(port, sizeof(port), "%u", address.port);
	r = getaddrinfo(*address.host ? address.host : NULL, port, &hints, &found);
	if (r) {
		error_fill(err, -EADDRNOTAVAIL, "cannot listen on %s: %s", text, gai_strerror(r));
		return error_hint(err, "give --listen one of this host's addresses");
	}
	chosen = prefer_ipv4(found);
	*ret = (struct listener){ .address_size = chosen->ai_addrlen };
	memcpy(&ret->address, chosen->ai_addr, chosen->ai_addrlen);
	freeaddrinfo(found);
	ret->loopback = address_is_loopback((struct sockaddr *)&ret->address);
	describe(ret);
	return 0;
}

static int explain_bind(const struct listener *listener, struct error *err)
{
	int code = error_errno(err, "cannot listen on %s", listener->text);

	if (code == -EADDRINUSE)
		return error_hint(err, "stop the program that has this port (ss -ltnp names it), "
				       "or choose another with --listen");
	if (code == -EACCES)
		return error_hint(err, "give --listen a port of 1024 or more");
	return error_hint(err, "give --listen one of this host's addresses");
}

int listener_bind(struct listener *listener, struct error *err)
{
	struct sockaddr *address = (struct sockaddr *)&listener->address;
	AUTO_CLOSE int fd =
		socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int yes = 1;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) < 0 ||
	    bind(fd, address, listener->address_size) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, address, &listener->address_size) < 0)
		return explain_bind(listener, err);
	describe(listener);
	return MOVE_FD(fd);
}
