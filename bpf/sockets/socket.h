/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Reads what the kernel knows of a socket: which side opened it, its other end, and who waits on
 * it. A socket is passed as its kernel address. */
#pragma once

#include <linux/in.h>

#include <bpf/bpf_endian.h>

#include "bpf/maps.h"
#include "bpf/sockets/shared.h"

#define FAMILY_UNIX	1
#define FAMILY_IPV4	2
#define FAMILY_IPV6	10
#define TYPE_STREAM	1
#define TYPE_SEQPACKET	5
#define UNIX_PATH_SIZE	108
#define RECEIVE_IS_SHUT 1

#define STATE_ESTABLISHED 1
#define STATE_SYN_SENT	  2
#define STATE_CLOSE	  7

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head___socket {
	void *next;
};

struct wait_queue_entry___socket {
	void *private;
	struct list_head___socket entry;
};

struct poll_wqueues___socket {
	void *polling_task;
};

struct socket_wq___socket {
	struct {
		struct list_head___socket head;
	} wait;
};

struct in6_addr___socket {
	union {
		__u32 u6_addr32[4];
	} in6_u;
};

struct socket___socket {
	struct file *file;
};

struct sock___socket {
	struct {
		__u32 skc_daddr, skc_rcv_saddr;
		__u16 skc_dport, skc_num, skc_family;
		unsigned char skc_state;
		struct {
			void *net;
		} skc_net;
		struct in6_addr___socket skc_v6_daddr, skc_v6_rcv_saddr;
	} __sk_common;
	struct {
		__u32 qlen;
	} sk_receive_queue;
	struct socket_wq___socket *sk_wq;
	struct socket___socket *sk_socket;
	__u32 sk_max_ack_backlog;
	__u16 sk_type, sk_protocol;
	__u8 sk_shutdown;
	__u8 sk_kern_sock : 1;
};

struct tcp_sock___socket {
	__u64 bytes_received, bytes_sent, bytes_acked, bytes_retrans;
	__u64 first_tx_mstamp;
	__u32 snd_una, snd_nxt, write_seq;
};

struct unix_address___socket {
	struct {
		struct {
			int counter;
		} refs;
	} refcnt;
	int len;
	struct {
		char sun_path[UNIX_PATH_SIZE];
	} name[1];
};

struct unix_sock___socket {
	struct unix_address___socket *addr;
	struct unix_sock___socket *peer;
};

#pragma clang attribute pop

/* The address is taken first, or the loader would look for the struct that holds it too. */
#define READ_AT(type, address, ...)                                                     \
	({                                                                              \
		type *at_ = (type *)(address); /* NOLINT(bugprone-macro-parentheses) */ \
                                                                                        \
		BPF_CORE_READ(at_, __VA_ARGS__);                                        \
	})
#define READ_SOCKET(sock, ...) READ_AT(struct sock___socket, sock, __VA_ARGS__)
#define READ_TCP(sock, field)  READ_AT(struct tcp_sock___socket, sock, field)

enum socket_side { SIDE_NEITHER, SIDE_OPENED, SIDE_ACCEPTED };

static __always_inline bool is_tcp(__u16 family, __u16 type, __u16 protocol)
{
	return (family == FAMILY_IPV4 || family == FAMILY_IPV6) && type == TYPE_STREAM &&
	       protocol == IPPROTO_TCP;
}

static __always_inline bool is_unix(__u16 family, __u16 type)
{
	return family == FAMILY_UNIX && (type == TYPE_STREAM || type == TYPE_SEQPACKET);
}

/* An accepted socket keeps its listener's backlog. That may be 0, so there is a second sign: only
 * the side that opened counts its SYN among the bytes that it has had acknowledged. */
static __always_inline bool tcp_was_accepted(__u64 sock)
{
	__u32 in_flight;

	if (READ_SOCKET(sock, sk_max_ack_backlog))
		return true;
	if (READ_SOCKET(sock, __sk_common.skc_state) != STATE_ESTABLISHED)
		return false;
	in_flight = READ_TCP(sock, snd_nxt) - READ_TCP(sock, snd_una);
	return READ_TCP(sock, bytes_acked) + in_flight ==
	       READ_TCP(sock, bytes_sent) - READ_TCP(sock, bytes_retrans);
}

/* An accepted Unix socket shares its listener's address. A pair has no address at either end. */
static __always_inline enum socket_side unix_side(__u64 sock)
{
	struct unix_sock___socket *own = (void *)sock;
	struct unix_address___socket *address = BPF_CORE_READ(own, addr);
	struct unix_address___socket *other = BPF_CORE_READ(own, peer, addr);

	if (address && (!other || BPF_CORE_READ(address, refcnt.refs.counter) > 1))
		return SIDE_ACCEPTED;
	return other ? SIDE_OPENED : SIDE_NEITHER;
}

/* It needs no memory of the socket, so it also serves for those that are older than the daemon. */
GLOBAL int socket_side(__u64 sock)
{
	__u16 family = READ_SOCKET(sock, __sk_common.skc_family);
	__u16 type = READ_SOCKET(sock, sk_type);

	if (is_unix(family, type))
		return unix_side(sock);
	if (!is_tcp(family, type, READ_SOCKET(sock, sk_protocol)))
		return SIDE_NEITHER;
	if (tcp_was_accepted(sock))
		return SIDE_ACCEPTED;
	return BPF_CORE_READ_BITFIELD_PROBED((struct sock___socket *)sock, sk_kern_sock) ?
		       SIDE_NEITHER :
		       SIDE_OPENED;
}

static __always_inline __u64 hash_peer(const struct peer *peer)
{
	const __u64 *words = (const __u64 *)peer;
	__u64 hash = PEER_WORDS;

	for (int i = 0; i < PEER_WORDS; i++)
		hash = mix(hash, words[i]);
	return hash;
}

/* Returns what, beside the path, tells this listener from all others. */
static __always_inline __u64 read_unix_end(__u64 sock, bool own, struct peer *end)
{
	struct unix_sock___socket *unix_sock = (void *)sock;
	struct unix_address___socket *address =
		own ? BPF_CORE_READ(unix_sock, addr) : BPF_CORE_READ(unix_sock, peer, addr);
	__u64 size = bounded((__u32)BPF_CORE_READ(address, len) - sizeof(__u16), UNIX_PATH_SIZE);

	end->form = PEER_UNIX;
	end->size = size;
	bpf_probe_read_kernel(end->address, size,
			      __builtin_preserve_access_index(&address->name[0].sun_path));
	return (__u64)address;
}

/* Likewise. Each network namespace has its own loopback addresses. */
static __always_inline __u64 read_tcp_end(__u64 sock, bool own, struct peer *end)
{
	struct sock___socket *socket = (void *)sock;
	__u32 *words = (__u32 *)end->address;
	bool loopback;

	end->form = PEER_IPV4;
	end->port = own ? READ_SOCKET(sock, __sk_common.skc_num) :
			  bpf_ntohs(READ_SOCKET(sock, __sk_common.skc_dport));
	if (bpf_core_field_exists(socket->__sk_common.skc_v6_daddr) &&
	    READ_SOCKET(sock, __sk_common.skc_family) == FAMILY_IPV6) {
		if (own)
			bpf_core_read(words, 16, &socket->__sk_common.skc_v6_rcv_saddr);
		else
			bpf_core_read(words, 16, &socket->__sk_common.skc_v6_daddr);
		if (words[0] | words[1] || words[2] != bpf_htonl(0xffff))
			end->form = PEER_IPV6;
	}
	if (end->form == PEER_IPV4) {
		words[0] = own ? READ_SOCKET(sock, __sk_common.skc_rcv_saddr) :
				 READ_SOCKET(sock, __sk_common.skc_daddr);
		words[2] = words[3] = 0;
		loopback = end->address[0] == IN_LOOPBACKNET;
	} else {
		loopback = !(words[0] | words[1] | words[2]) && words[3] == bpf_htonl(1);
	}
	return loopback && bpf_core_field_exists(socket->__sk_common.skc_net.net) ?
		       (__u64)READ_SOCKET(sock, __sk_common.skc_net.net) :
		       0;
}

/* Describes the end that listened: an accepted socket's `own`, or an opened socket's other end.
 * The two sockets of one connection give the same. */
GLOBAL int read_listening_end(__u64 sock, __u32 own, struct peer *end)
{
	if (!end)
		return 0;
	*end = (struct peer){};
	end->place = READ_SOCKET(sock, __sk_common.skc_family) == FAMILY_UNIX ?
			     read_unix_end(sock, own, end) :
			     read_tcp_end(sock, own, end);
	end->place = hash_peer(end);
	return 0;
}

enum socket_waiter { WAITER_NONE, WAITER_OTHER, WAITER_TASK };

/* Whether `task` is blocked on the socket, or else some other thread or an epoll watches it. */
GLOBAL int socket_waiter(__u64 sock, __u64 task)
{
	struct socket_wq___socket *queue = READ_SOCKET(sock, sk_wq);
	void *head = __builtin_preserve_access_index(&queue->wait.head);
	struct wait_queue_entry___socket *first = BPF_CORE_READ(queue, wait.head.next);
	struct poll_wqueues___socket *waiter;

	if (!queue || first == head)
		return WAITER_NONE;
	first = (void *)first - __builtin_preserve_field_info(first->entry, BPF_FIELD_BYTE_OFFSET);
	/* It is the task for a read, the call's state for a poll, and NULL for an epoll. */
	waiter = BPF_CORE_READ(first, private);
	return (__u64)waiter == task || (__u64)BPF_CORE_READ(waiter, polling_task) == task ?
		       WAITER_TASK :
		       WAITER_OTHER;
}
