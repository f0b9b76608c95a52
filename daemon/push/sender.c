#include "push/sender.h"

#include <fts.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/stat.h>

#include "serve/listener.h"
#include "serve/socket_owner.h"

/* A veth names no type of device, and has no hardware. Bonds, VLANs and tunnels name theirs. */
static bool leads_to_containers(unsigned int interface)
{
	char name[IF_NAMESIZE];
	AUTO(buf) struct buf text = {};
	AUTO_FREE char *hardware = NULL;
	AUTO_FREE char *uevent = NULL;
	struct error ignored;

	if (!if_indextoname(interface, name))
		return true;
	hardware = xasprintf("/sys/class/net/%s/device", name);
	uevent = xasprintf("/sys/class/net/%s/uevent", name);
	if (access(hardware, F_OK) == 0)
		return false;
	return buf_read_file(&text, uevent, KIB(8), &ignored) < 0 ||
	       !strstr(buf_text(&text), "DEVTYPE=") || strstr(buf_text(&text), "DEVTYPE=bridge");
}

/* Asks the kernel for its route to an address of 4 or 16 bytes, as `ip route get` does. A route
 * with a gateway counts too, since Cilium reaches a host's own pods by one. */
static enum sender_place place_of_address(const void *address, size_t size)
{
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_ROUTE);
	struct {
		struct nlmsghdr header;
		struct rtmsg route;
		struct rtattr first;
		char rest[1024];
	} message = {
		.header = { NLMSG_LENGTH(sizeof(struct rtmsg)) + RTA_LENGTH(size), RTM_GETROUTE,
			    .nlmsg_flags = NLM_F_REQUEST },
		.route = { size == 4 ? AF_INET : AF_INET6, .rtm_dst_len = 8 * size },
		.first = { RTA_LENGTH(size), RTA_DST },
	};
	ssize_t left;

	memcpy(message.rest, address, size);
	if (fd < 0 || send(fd, &message, message.header.nlmsg_len, 0) < 0)
		return SENDER_NEARBY;
	left = recv(fd, &message, sizeof(message), MSG_DONTWAIT) -
	       (ssize_t)NLMSG_LENGTH(sizeof(struct rtmsg));
	if (left < 0 || message.header.nlmsg_type != RTM_NEWROUTE)
		return SENDER_NEARBY;
	if (message.route.rtm_type == RTN_LOCAL)
		return SENDER_HERE;
	for (struct rtattr *at = RTM_RTA(&message.route); RTA_OK(at, left); at = RTA_NEXT(at, left))
		if (at->rta_type == RTA_OIF && !leads_to_containers(*(uint32_t *)RTA_DATA(at)))
			return SENDER_ELSEWHERE;
	return SENDER_NEARBY;
}

static struct push_sender sender_at(const struct sockaddr *peer)
{
	const struct in6_addr *v6 = &((const struct sockaddr_in6 *)peer)->sin6_addr;
	const void *address = &((const struct sockaddr_in *)peer)->sin_addr;
	size_t size = 4;

	if (peer->sa_family == AF_INET6) {
		size = IN6_IS_ADDR_V4MAPPED(v6) ? 4 : 16;
		address = v6->s6_addr + 16 - size;
	}
	return (struct push_sender){
		.place = address_is_loopback(peer) ? SENDER_HERE : place_of_address(address, size),
		.address = hash_bytes(address, size, 0),
	};
}

struct push_sender sender_of_socket(int socket)
{
	struct sockaddr_storage peer = {};
	struct push_sender sender = { .place = SENDER_NEARBY };

	if (getpeername(socket, (struct sockaddr *)&peer, &(socklen_t){ sizeof(peer) }) == 0)
		sender = sender_at((struct sockaddr *)&peer);
	if (sender.place == SENDER_HERE)
		sender.cgroup = socket_peer_cgroup(socket);
	return sender;
}

struct push_sender sender_of_address(const char *text)
{
	struct push_sender sender = { .place = SENDER_NEARBY };
	struct addrinfo *found;

	if (getaddrinfo(text, NULL, &(struct addrinfo){ .ai_flags = AI_NUMERICHOST }, &found) != 0)
		return sender;
	sender = sender_at(found->ai_addr);
	freeaddrinfo(found);
	return sender;
}

/* A cgroup's id is its folder's inode. What cannot be read may hold it. */
static bool may_hold_cgroup(char *folder, uint64_t id)
{
	FTS *tree = fts_open((char *[]){ folder, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	bool found = !tree;

	for (FTSENT *entry; !found && (entry = fts_read(tree));)
		found = entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS ||
			(entry->fts_info == FTS_D && entry->fts_ino == id);
	if (tree)
		fts_close(tree);
	return found;
}

static bool may_be_in_scope(const struct push_sender *sender, const struct collector_options *scope)
{
	if (!sender->cgroup || scope->pids.count || !scope->cgroups.count)
		return true;
	vec_for_each(folder, &scope->cgroups)
		if (may_hold_cgroup(*folder, sender->cgroup))
			return true;
	return false;
}

bool sender_may_be_sampled(const struct push_sender *sender, const struct options *options)
{
	/* A fleet's reader is often behind a proxy, which makes every sender seem to be here. */
	if (options->fleet.read_from || (options->fleet.ship_to && sender->place != SENDER_HERE))
		return true;
	return !options->no_collect && sender->place != SENDER_ELSEWHERE &&
	       may_be_in_scope(sender, &options->collector);
}
