/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What the socket hooks share with the collector. */
#pragma once

#include <linux/types.h>

/* A process's calls to any more peers at one time go under one name. */
#define MAX_PEERS_OF_A_PROCESS 64

#define PEER_WORDS 16

enum peer_form { PEER_OTHERS, PEER_IPV4, PEER_IPV6, PEER_UNIX };

/* The other end of a connection that a process opened. It is sent as a stack is. */
struct peer {
	__u64 place; /* its key in the map of servers */
	__u16 form;  /* enum peer_form */
	__u16 port;
	__u16 size;	   /* of a Unix socket's path, which starts with a NUL if it is abstract */
	__u16 overlapping; /* calls to it are sent before earlier ones are answered */
	unsigned char address[PEER_WORDS * sizeof(__u64) - 16];
};

/* The profiled process that last answered at a place. */
struct server {
	__u64 process;
	__u64 epoch; /* of the bucket in which it did */
};
