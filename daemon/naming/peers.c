#include "naming/peers.h"

#include <arpa/inet.h>
#include <bpf/bpf.h>

#include "bpf/sockets/shared.h"
#include "profile/source.h"

/* An abstract name is shown as ss(8) shows it, with '@' for each NUL. */
static char *unix_name(const struct peer *peer)
{
	size_t size = MIN(peer->size, sizeof(peer->address));
	char *name = xcalloc(size + 1, 1);

	memcpy(name, peer->address, size);
	for (size_t i = 0; i < size && !peer->address[0]; i++)
		name[i] = name[i] ?: '@';
	return name;
}

static char *peer_name(const struct peer *peer)
{
	char address[INET6_ADDRSTRLEN];

	switch (peer->form) {
	case PEER_IPV4:
		inet_ntop(AF_INET, peer->address, address, sizeof(address));
		return xasprintf("%s:%u", address, peer->port);
	case PEER_IPV6:
		inet_ntop(AF_INET6, peer->address, address, sizeof(address));
		return xasprintf("[%s]:%u", address, peer->port);
	case PEER_UNIX:
		return unix_name(peer);
	default:
		return xstrdup(LABEL_FOLDED);
	}
}

static void label_server(struct name_sources *sources, uint64_t place, struct labels *labels)
{
	struct server server;
	const char *service;

	if (bpf_map_lookup_elem(sources->servers, &place, &server) < 0)
		return;
	HOLD(jobs_lock(sources->jobs));
	service = process_table_use(sources->processes, server.process) ?
			  process_table_service(sources->processes, server.process) :
			  NULL;
	if (service)
		labels_set_own(labels, LABEL_PEER_SERVICE, service);
}

void peers_label(struct name_sources *sources, const struct sample_key *key, struct labels *labels)
{
	const struct peer *peer = (const void *)catalog_stack(&sources->catalog, key->peer)->words;
	AUTO_FREE char *name = peer_name(peer);

	labels_set_own(labels, LABEL_PEER, name);
	label_server(sources, peer->place, labels);
	if (peer->overlapping)
		labels_set_own(labels, LABEL_CALLS, CALLS_OVERLAPPING);
}
