/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Keeps a record of each socket on which a thread in scope has connected or sent.
 *
 * The record is in the socket's own storage, which the kernel frees with it. But the sweep must
 * reach each socket that may await a reply, and not every kernel lets a program iterate over that
 * storage. So for a socket that was opened it holds only the side, and the record is in a hash map.
 *
 * A kprobe cannot reach a socket's storage. So with those hooks, `by_address`, every record is in
 * the hash map, and is told from that of a dead socket at the same address by its inode.
 */
#pragma once

#include "bpf/sockets/turns.h"

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct connection);
} connections SEC(".maps");

/* By the socket's address. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, __u64);
	__type(value, struct connection);
} opened SEC(".maps");

/* A new record, on its way into that map. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct connection);
} new_connections SEC(".maps");

static __always_inline struct connection *find_connection(void *sock, bool by_address)
{
	if (by_address)
		return bpf_map_lookup_elem(&opened, &sock);

	struct connection *stored = bpf_sk_storage_get(&connections, sock, NULL, 0);

	return stored && stored->side == SIDE_OPENED ? bpf_map_lookup_elem(&opened, &stored->sock) :
						       stored;
}

/* No other socket has had this number, though one may have had its address. 0 once it is closed. */
static __always_inline __u64 socket_inode(__u64 sock)
{
	return READ_SOCKET(sock, sk_socket, file, f_inode, i_ino);
}

/* For a socket that is open. */
static __always_inline struct connection *find_live_connection(void *sock, bool by_address)
{
	struct connection *found = find_connection(sock, by_address);

	return by_address && found && found->inode != socket_inode(found->sock) ? NULL : found;
}

GLOBAL int describe_socket(struct connection *connection)
{
	if (!connection)
		return 0;
	connection->side = socket_side(connection->sock);
	connection->is_tcp = READ_SOCKET(connection->sock, __sk_common.skc_family) != FAMILY_UNIX;
	connection->inode = socket_inode(connection->sock);
	return 0;
}

/* For one that is in the hash map. */
static __always_inline void forget_connection(const struct connection *connection)
{
	__u32 payer = connection->payer;
	__u64 sock = connection->sock;

	if (!bpf_map_delete_elem(&opened, &sock))
		charge_entry(BUDGET_OPENED, payer, -1);
}

/* Copies a record into the map, in place of any that a dead socket has left at its address. */
static __always_inline struct connection *list_opened(const struct control *control,
						      struct connection *stored)
{
	const struct connection *dead = bpf_map_lookup_elem(&opened, &stored->sock);

	if (dead)
		forget_connection(dead);
	stored->payer = payer_of(task_user(bpf_get_current_task()));
	if (has_room(BUDGET_OPENED, stored->payer, control->max_opened) &&
	    !bpf_map_update_elem(&opened, &stored->sock, stored, BPF_NOEXIST))
		charge_entry(BUDGET_OPENED, stored->payer, 1);
	return bpf_map_lookup_elem(&opened, &stored->sock);
}

static __always_inline struct connection *new_connection(void *sock, bool by_address)
{
	__u32 zero = 0;
	struct connection *connection;

	if (!by_address)
		return bpf_sk_storage_get(&connections, sock, NULL, BPF_SK_STORAGE_GET_F_CREATE);
	connection = bpf_map_lookup_elem(&new_connections, &zero);
	if (connection)
		*connection = (struct connection){};
	return connection;
}

/* NULL unless the current task is in scope. */
static __always_inline struct connection *add_connection(struct control *control, void *sock,
							 struct task_struct *task, bool by_address)
{
	const struct thread_state *thread = find_thread(task);
	struct connection *connection;

	if (!thread || task->flags & PF_KTHREAD || !in_scope(control, task, thread->descendant))
		return NULL;
	connection = new_connection(sock, by_address);
	if (connection) {
		/* Through memory, where the verifier stops seeing a pointer. */
		*(volatile __u64 *)&connection->sock = (__u64)sock;
		describe_socket(connection);
		if (by_address || connection->side == SIDE_OPENED)
			connection = list_opened(control, connection);
	}
	if (!connection)
		__sync_fetch_and_add(&control->sockets.unfollowed, 1);
	return connection;
}

GLOBAL int has_gone(const struct connection *connection)
{
	const struct control *control = get_control();

	return connection && control && is_due_a_check(control, connection) &&
	       socket_inode(connection->sock) != connection->inode;
}
