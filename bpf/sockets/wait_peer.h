/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Gives a thread's wait on a socket the same `peer` as the calls on that socket have. */
#pragma once

#include "bpf/sockets/routes.h"

/* The socket behind a descriptor, if the process opened it; else 0. */
GLOBAL __u64 opened_socket(__u64 task, __u32 fd)
{
	struct file *file = descriptor_file(task, fd);
	struct socket *socket = BPF_CORE_READ(file, private_data);
	__u64 sock = (__u64)BPF_CORE_READ(socket, sk);

	if ((BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_MASK) != FILE_TYPE_SOCKET)
		return 0;
	return socket_side(sock) == SIDE_OPENED ? sock : 0;
}

static __always_inline __u64 awaited_socket(const struct blocked_call *call)
{
	const struct system_call *made = &call->made;
	__u32 count = made->arguments[1];
	__u64 sock = 0;

	if (made->number != __NR_ppoll)
		return opened_socket(call->task,
				     made->arguments[0] - (made->number == __NR_pselect6));
	for (__u64 i = 0; i < FEW_DESCRIPTORS && i < count && !sock;
	     i = bounded(i + 1, FEW_DESCRIPTORS))
		sock = opened_socket(call->task, call->polled[i].fd);
	return sock;
}

GLOBAL int keep_wait_peer(struct sample *sample)
{
	__u64 sock = sample ? awaited_socket(&sample->call) : 0;
	struct peer peer = {};

	if (!sample || !sock)
		return 0;
	read_listening_end(sock, false, &peer);
	choose_route(sample->key.process, &peer);
	keep_peer(sample, &peer);
	return 0;
}

/* Gives the hint for the sample's wait, as find_wait_hint() does, and the sample its peer. */
static __always_inline enum wait_hint explain_wait(struct task_struct *task, struct sample *sample,
						   bool sweeping)
{
	enum wait_hint hint = find_wait_hint(task, &sample->wait, &sample->call, sweeping);

	if (hint == HINT_NETWORK)
		keep_wait_peer(sample);
	return hint;
}
