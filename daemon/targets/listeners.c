#include "targets/listeners.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>

#include "targets/jobs.h"

#define MAX_LINES 128
#define MAX_PORTS 1024

/* The list is read once in this time on average, with some readings in advance. */
#define READING_PRICE (10 * SECOND)
#define READING_BURST (16 * READING_PRICE)

typedef VEC(uint16_t) port_vec;

/* The kernel lists the listeners first, so a host's connections are never read. */
static void add_ports(pid_t pid, const char *table, port_vec *out)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/net/%s", pid, table);
	FILE *file = fopen(path, "re");
	char line[256], port[5], state[3];

	for (int i = 0; file && i < MAX_LINES && fgets(line, sizeof(line), file); i++) {
		if (sscanf(line, "%*[ 0-9]: %*[0-9A-F]:%4s %*s %2s", port, state) != 2)
			continue; /* the heading */
		if (strtoul(state, NULL, 16) != TCP_LISTEN)
			break;
		vec_push(out, strtoul(port, NULL, 16));
	}
	if (file)
		fclose(file);
}

bool listeners_have(struct listeners *listeners, pid_t pid, uint16_t port)
{
	const struct map_entry *known = map_find(&listeners->ports, port);
	int64_t now = clock_monotonic();
	AUTO_FREE port_vec ports = {};

	if (known || listeners->paid_until > now + READING_BURST)
		return known && known->value;
	listeners->paid_until = MAX(listeners->paid_until, now) + READING_PRICE;
	job_await_process(pid);
	{
		UNLOCKED;
		add_ports(pid, "tcp", &ports);
		add_ports(pid, "tcp6", &ports);
	}
	if (listeners->ports.count > MAX_PORTS)
		map_clear(&listeners->ports);
	vec_for_each(listener, &ports)
		map_insert(&listeners->ports, *listener, NULL)->value = true;
	return map_insert(&listeners->ports, port, NULL)->value;
}
