#include "serve/connections.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/map.h"
#include "base/monitor.h"
#include "base/vec.h"

struct connection {
	struct connections *all;
	int socket;
	uint64_t client;
	enum phase phase;
	int64_t since, deadline;
	size_t unsent;
};

struct connections {
	struct monitor monitor;
	struct connection_limits limits;
	VEC(struct connection *) open; /* those that were cut off are no longer here */
	uint64_t cut_off;
};

struct connections *connections_new(struct connection_limits limits)
{
	struct connections *all = xmalloc(sizeof(*all));

	*all = (struct connections){ MONITOR_INIT, .limits = limits };
	return all;
}

void connections_free(struct connections *all)
{
	if (!all)
		return;
	vec_free(&all->open);
	free(all);
}

static void unlist(struct connection *connection)
{
	struct connections *all = connection->all;

	for (size_t i = 0; i < all->open.count; i++)
		if (all->open.items[i] == connection)
			vec_remove(&all->open, i);
}

static void cut_off(struct connection *connection)
{
	shutdown(connection->socket, SHUT_RDWR);
	connection->all->cut_off++;
	unlist(connection);
}

static int64_t transfer_time(size_t bytes)
{
	return (int64_t)((double)bytes / SLOWEST_BYTES_A_SECOND * SECOND);
}

static void begin_phase(struct connection *connection, enum phase phase, size_t bytes)
{
	connection->phase = phase;
	connection->unsent = bytes;
	connection->since = clock_monotonic();
	connection->deadline =
		connection->since + connection->all->limits.timeout + transfer_time(bytes);
}

/* The client with the most connections loses one: an idle one before one in mid-transfer, and the
 * oldest first. NULL if the server is working for all of them. */
static struct connection *least_deserving(struct connections *all)
{
	AUTO(map) struct map held = {};
	struct connection *worst = NULL;
	uint64_t worst_rank = 0;

	vec_for_each(at, &all->open)
		map_insert(&held, (*at)->client, NULL)->value++;
	vec_for_each(at, &all->open) {
		uint64_t rank = 2 * map_insert(&held, (*at)->client, NULL)->value +
				((*at)->phase == PHASE_AWAITING);

		if ((*at)->phase == PHASE_WORKING)
			continue;
		if (!worst || rank > worst_rank ||
		    (rank == worst_rank && (*at)->since < worst->since)) {
			worst = *at;
			worst_rank = rank;
		}
	}
	return worst;
}

struct connection *connections_add(struct connections *all, int socket, uint64_t client)
{
	struct connection *connection = xmalloc(sizeof(*connection));
	struct connection *victim;
	HOLD(&all->monitor);

	*connection = (struct connection){ .all = all, .socket = socket, .client = client };
	begin_phase(connection, PHASE_AWAITING, 0);
	if (all->open.count >= all->limits.count && (victim = least_deserving(all)))
		cut_off(victim);
	vec_push(&all->open, connection);
	return connection;
}

void connection_remove(struct connection *connection)
{
	HOLD(&connection->all->monitor);

	unlist(connection);
	free(connection);
}

/* The oldest other sender, if the replies in memory are over their limit. */
static struct connection *excess_sender(const struct connection *newest)
{
	struct connection *oldest = NULL;
	size_t unsent = 0;

	vec_for_each(at, &newest->all->open) {
		unsent += (*at)->unsent;
		if (*at != newest && (*at)->unsent > MIB(1) &&
		    (!oldest || (*at)->since < oldest->since))
			oldest = *at;
	}
	return unsent > newest->all->limits.unsent_bytes ? oldest : NULL;
}

void connection_enter(struct connection *connection, enum phase phase, size_t bytes)
{
	struct connection *victim;
	HOLD(&connection->all->monitor);

	begin_phase(connection, phase, bytes);
	while (bytes > MIB(1) && (victim = excess_sender(connection)))
		cut_off(victim);
}

void connection_received(struct connection *connection, size_t bytes)
{
	HOLD(&connection->all->monitor);

	/* A fast start must not buy the right to trickle afterwards. */
	connection->deadline = MIN(connection->deadline + transfer_time(bytes),
				   clock_monotonic() + connection->all->limits.timeout);
}

bool connection_is_gone(const struct connection *connection)
{
	struct pollfd hangup = { .fd = connection->socket, .events = POLLRDHUP };

	return poll(&hangup, 1, 0) > 0;
}

void connections_expire(struct connections *all, int64_t now)
{
	HOLD(&all->monitor);

	for (size_t i = all->open.count; i-- > 0;) {
		struct connection *connection = all->open.items[i];

		if (connection->phase != PHASE_WORKING && now > connection->deadline)
			cut_off(connection);
	}
}

struct connection_counts connections_count(struct connections *all)
{
	HOLD(&all->monitor);
	struct connection_counts counts = { .open = all->open.count, .cut_off = all->cut_off };

	vec_for_each(at, &all->open)
		counts.working += (*at)->phase == PHASE_WORKING || (*at)->phase == PHASE_SENDING;
	return counts;
}
