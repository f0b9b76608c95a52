#include "serve/socket_owner.h"

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"

#define LOOPBACK_INTERFACE 1

/* One end of a connection. An IPv4 address is kept in its IPv4-mapped form. */
struct endpoint {
	struct in6_addr address;
	in_port_t port;
};

/* What the kernel knows of a socket. */
struct socket_entry {
	unsigned int state;
	uid_t owner;
	uint64_t inode;
	uint64_t cgroup; /* or 0 */
};

static bool read_endpoint(int fd, __typeof__(getsockname) *ask, struct endpoint *ret)
{
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} name = {};
	socklen_t size = sizeof(name);

	if (ask(fd, &name.any, &size) < 0)
		return false;
	*ret = (struct endpoint){ name.v6.sin6_addr, name.v6.sin6_port };
	if (name.any.sa_family == AF_INET)
		*ret = (struct endpoint){
			{ .s6_addr32 = { 0, 0, htonl(0xffff), name.v4.sin_addr.s_addr } },
			name.v4.sin_port,
		};
	return true;
}

/* Asks sock_diag(7) for the socket at `from` that is connected to `to`. */
static bool ask_netlink(struct endpoint from, struct endpoint to, struct socket_entry *ret)
{
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	size_t skipped = IN6_IS_ADDR_V4MAPPED(&from.address) ? 12 : 0;
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {
		{ sizeof(request), SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST },
		{ skipped ? AF_INET : AF_INET6, IPPROTO_TCP,
		  .id = { from.port, to.port, .idiag_if = LOOPBACK_INTERFACE,
			  .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
	};
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg body;
		char attributes[512];
	} reply;
	ssize_t left;

	memcpy(request.body.id.idiag_src, from.address.s6_addr + skipped, 16 - skipped);
	memcpy(request.body.id.idiag_dst, to.address.s6_addr + skipped, 16 - skipped);
	/* The kernel has answered by the time that send() returns. */
	if (fd < 0 || send(fd, &request, sizeof(request), 0) < 0)
		return false;
	left = recv(fd, &reply, sizeof(reply), MSG_DONTWAIT) -
	       (ssize_t)NLMSG_LENGTH(sizeof(reply.body));
	if (left < 0 || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
		return false;
	*ret = (struct socket_entry){ reply.body.idiag_state, reply.body.idiag_uid,
				      .inode = reply.body.idiag_inode };
	for (struct rtattr *at = (void *)reply.attributes; RTA_OK(at, left);
	     at = RTA_NEXT(at, left))
		if (at->rta_type == INET_DIAG_CGROUP_ID && RTA_PAYLOAD(at) == sizeof(ret->cgroup))
			memcpy(&ret->cgroup, RTA_DATA(at), sizeof(ret->cgroup));
	return true;
}

static void add_as_in_proc(struct buf *out, struct endpoint end, int words)
{
	for (int i = 4 - words; i < 4; i++)
		buf_printf(out, "%08X", end.address.s6_addr32[i]);
	buf_printf(out, ":%04X ", ntohs(end.port));
}

/* `words` is the length of an address in that table: 1 for IPv4, and 4 for IPv6. */
static bool search_proc(const char *path, int words, struct endpoint from, struct endpoint to,
			struct socket_entry *ret)
{
	FILE *table = fopen(path, "re");
	AUTO(buf) struct buf ends = {};
	const char *row = NULL;
	char line[256];
	char *rest;

	if (!table)
		return false;
	buf_add_text(&ends, ": ");
	add_as_in_proc(&ends, from, words);
	add_as_in_proc(&ends, to, words);
	while (!row && fgets(line, sizeof(line), table))
		row = strstr(line, buf_text(&ends));
	fclose(table);
	if (!row)
		return false;
	/* The columns that follow are: state, queues, timer, retransmits, uid, probes, inode. */
	ret->state = strtoul(row + ends.size, &rest, 16);
	for (int column = 0; column < 3; column++)
		rest += 1 + strcspn(rest + 1, " ");
	ret->owner = strtoul(rest, &rest, 10);
	(void)strtoul(rest, &rest, 10);
	ret->inode = strtoull(rest, NULL, 10);
	return true;
}

/* sock_diag finds a socket in one step, but it is a module that a kernel may lack. /proc lists
 * every socket of the host, so it is read only while sock_diag has never answered. */
static bool find_socket(struct endpoint from, struct endpoint to, struct socket_entry *ret)
{
	static _Atomic bool netlink_answers;

	if (ask_netlink(from, to, ret)) {
		netlink_answers = true;
		return true;
	}
	if (netlink_answers)
		return false;
	return (IN6_IS_ADDR_V4MAPPED(&from.address) &&
		search_proc("/proc/net/tcp", 1, from, to, ret)) ||
	       search_proc("/proc/net/tcp6", 4, from, to, ret);
}

/* A socket that its process has closed has no inode, and the kernel then names root as its owner.
 * And where there is no such connection, sock_diag gives whatever listens on that port. */
static bool is_held_open(const struct socket_entry *entry)
{
	return entry->inode && (entry->state == TCP_ESTABLISHED || entry->state == TCP_FIN_WAIT1 ||
				entry->state == TCP_FIN_WAIT2);
}

static bool find_peer(int fd, struct socket_entry *entry)
{
	struct endpoint ours, theirs;

	/* Had the connection been reset meanwhile, another user's could have taken its port. So its
	 * other end is read once more. */
	return read_endpoint(fd, getsockname, &ours) && read_endpoint(fd, getpeername, &theirs) &&
	       find_socket(theirs, ours, entry) && is_held_open(entry) &&
	       read_endpoint(fd, getpeername, &theirs);
}

uid_t socket_peer_owner(int fd)
{
	struct socket_entry entry = {};

	return find_peer(fd, &entry) ? entry.owner : NO_OWNER;
}

uint64_t socket_peer_cgroup(int fd)
{
	struct socket_entry entry = {};

	return find_peer(fd, &entry) ? entry.cgroup : 0;
}
