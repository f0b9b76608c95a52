/* Finds the user at the other end of a TCP connection within this host.
 * TCP has no SO_PEERCRED, so this looks the other socket up in the kernel's table, as ss does. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#define NO_OWNER ((uid_t)-1)

/* `fd` is an accepted socket. Returns the user who made the other one, or NO_OWNER if that is not
 * on this host or no process holds it any more. */
uid_t socket_peer_owner(int fd);

/* The id of the cgroup in which the other socket was made, or 0 if that cannot be told. */
uint64_t socket_peer_cgroup(int fd);
