/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The programs that watch sockets send, receive, connect and close.
 *
 * A call ends when its reply reaches the socket, not when the program reads it, so that an event
 * loop that is busy is not blamed on its peer. */
#pragma once

#include "bpf/sockets/connections.h"

#define MICROSECOND  1000
#define UNKNOWN_SIZE (~0U) /* of an arrival on a Unix socket */

/* For the programs that take no stack. Each can interrupt another. */
enum socket_context { SOCKET_ARRIVAL, SOCKET_STATE, SOCKET_SWEEP, SOCKET_CONTEXTS };

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SOCKET_CONTEXTS);
	__type(key, __u32);
	__type(value, struct sample);
} socket_samples SEC(".maps");

static __always_inline struct sample *get_socket_sample(__u32 context)
{
	return bpf_map_lookup_elem(&socket_samples, &context);
}

/* Gives the connection to the current process. That is done again in each bucket, since the
 * process may have been renamed, or have left the scope. */
static __always_inline void own_connection(struct control *control, struct sample *sample,
					   struct connection *connection)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct thread_state *thread = find_thread(task);
	__u64 process;

	connection->tgid = task->tgid;
	connection->owned_until = control->epoch + 1;
	connection->has_checked_server = false;
	if (connection->side == SIDE_NEITHER || !thread ||
	    !in_scope(control, task, thread->descendant) ||
	    !begin_sample(control, sample, task, false)) {
		connection->owner = 0;
		return;
	}
	process = sample->key.process;
	if (connection->side == SIDE_OPENED)
		connection->owner = use_route(process, sample->payer, connection->sock);
	else
		connection->owner =
			note_server(process, sample->payer, connection->sock) ? process : 0;
	if (!connection->owner)
		__sync_fetch_and_add(&control->sockets.unfollowed, 1);
}

/* For a connection that is first seen as it sends, at `now`. */
GLOBAL int meet_connection(struct connection *connection, __u64 now, __u32 has_sent)
{
	__u64 sock = connection ? connection->sock : 0;

	if (!connection)
		return 0;
	connection->received = connection->is_tcp ? READ_TCP(sock, bytes_received) : 0;
	/* A server that speaks first answers no request. */
	if (connection->side == SIDE_ACCEPTED && (connection->received || !connection->is_tcp))
		connection->since = 1;
	if (has_sent && READ_SOCKET(sock, sk_receive_queue.qlen)) {
		connection->arrived_at = at_least(bpf_ktime_get_ns(), now + 1);
		connection->arrival_size = UNKNOWN_SIZE;
	}
	return 0;
}

/* When a send that has just returned was made. The peer that it woke may have taken this CPU since,
 * and even replied. TCP knows when its latest data left; for a Unix socket, on_arrival() noted it.
 */
static __always_inline __u64 time_of_send(const struct connection *connection, void *sock,
					  struct task_struct *task)
{
	struct tcp_sock___socket *tcp = (void *)bpf_skc_to_tcp_sock(sock);
	const struct thread_state *thread;
	__u64 left = 0;

	if (tcp && tcp->snd_nxt == tcp->write_seq)
		left = tcp->first_tx_mstamp * MICROSECOND;
	else if (!tcp && (thread = find_thread(task)))
		left = thread->delivered_at;
	return left > connection->sent_at ? left : bpf_ktime_get_ns();
}

static __always_inline enum message message_sent(struct connection *connection, __u32 size)
{
	enum message message;

	if (connection->sends < TLS_EARLY_SENDS)
		connection->sends++;
	else if (!connection->is_tls || size > TLS_MAX_ALERT_SIZE)
		return MESSAGE_DATA;
	if (!connection->is_tcp)
		return MESSAGE_DATA;
	message = classify_message(size, connection->is_tls);
	connection->is_tls |= message == MESSAGE_HANDSHAKE;
	return message;
}

static __always_inline void take_call_site(const struct control *control, struct scratch *scratch,
					   struct task_struct *task, struct call_site *site)
{
	struct sample *sample = &scratch->sample;

	if (!begin_sample(control, sample, task, false))
		return;
	take_user_stack(scratch, task, USER_STACK_WORDS);
	if (sample->loss)
		return;
	site->user_stack = sample->key.user_stack;
	site->labels = sample->key.labels;
	__builtin_memcpy(site->thread, sample->key.thread, TASK_NAME_SIZE);
	renew_site(control, site);
}

/* A kprobe has only the socket's address, and must probe for its members. */
#define MEMBER(sock, by_address, name) \
	((by_address) ? READ_SOCKET((__u64)(sock), name) : (sock)->name)

static __always_inline bool is_stream(struct sock___socket *sock, bool by_address)
{
	__u16 family = MEMBER(sock, by_address, __sk_common.skc_family);
	__u16 type = MEMBER(sock, by_address, sk_type);

	return is_unix(family, type) || is_tcp(family, type, MEMBER(sock, by_address, sk_protocol));
}

/* The current task sends `size` bytes, or with `has_sent` it has just done so. */
static __always_inline int send(struct sock___socket *sock, __u32 size, bool has_sent,
				bool by_address)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct control *control = get_control();
	struct connection *connection;
	struct scratch *scratch;
	struct route *route;
	enum message message;
	__u64 now;

	if (!control || !is_stream(sock, by_address))
		return 0;
	connection = find_live_connection(sock, by_address) ?:
			     add_connection(control, sock, task, by_address);
	if (!connection)
		return 0;
	scratch = get_scratch(CONTEXT_SEND);
	if (!scratch)
		return 0;
	now = has_sent ? time_of_send(connection, sock, task) : bpf_ktime_get_ns();
	if (!connection->tgid)
		meet_connection(connection, now, has_sent);
	if (connection->owned_until <= control->epoch || connection->tgid != task->tgid)
		own_connection(control, &scratch->sample, connection);
	if (!connection->owner)
		return 0;
	message = message_sent(connection, size);
	if (connection->side == SIDE_ACCEPTED) {
		note_reply(connection, now, message);
		connection->sent_at = now;
		return 0;
	}
	route = find_route(connection->owner);
	if (route && begin_turn(connection, route, now, size, message)) {
		*(volatile __u64 *)&connection->sender = (__u64)task;
		if (message == MESSAGE_DATA && wants_call_stack(control, route, now))
			take_call_site(control, scratch, task, &connection->site);
		open_turn(&scratch->sample, connection, route);
	}
	connection->sent_at = now;
	return 0;
}

/* `received` is how many bytes TCP has had by now. */
static __always_inline void arrive(struct sample *sample, struct connection *connection,
				   __u64 received)
{
	__u64 now = bpf_ktime_get_ns();
	__u32 size = UNKNOWN_SIZE;

	if (connection->is_tcp) {
		size = received - connection->received;
		connection->received = received;
	}
	if (!size)
		return;
	connection->arrived_at = now;
	if (connection->side == SIDE_OPENED)
		end_turn(sample, connection, now, size);
	else
		note_request(connection, now, size);
	connection->arrival_size = size;
}

static __always_inline int data_ready(void *sock, bool by_address)
{
	struct connection *connection = find_live_connection(sock, by_address);
	struct tcp_sock___socket *tcp;
	__u64 received;

	if (!connection || !connection->owner)
		return 0;
	if (by_address) {
		received = connection->is_tcp ? READ_TCP(connection->sock, bytes_received) : 0;
	} else {
		tcp = (void *)bpf_skc_to_tcp_sock(sock);
		received = tcp ? tcp->bytes_received : 0;
	}
	arrive(get_socket_sample(SOCKET_ARRIVAL), connection, received);
	return 0;
}

SEC("tp_btf/sock_send_length")
int BPF_PROG(on_sent, struct sock *sock, int size)
{
	return size > 0 ? send((void *)sock, size, true, false) : 0;
}

SEC("tp_btf/sk_data_ready")
int BPF_PROG(on_arrival, struct sock *sock)
{
	struct thread_state *sender = sock->__sk_common.skc_family == FAMILY_UNIX ?
					      find_thread(bpf_get_current_task_btf()) :
					      NULL;

	if (sender)
		sender->delivered_at = bpf_ktime_get_ns();
	return data_ready(sock, false);
}

/* Those two tracepoints came with Linux 6.3. */
SEC("fentry/security_socket_sendmsg")
int BPF_PROG(on_sending, struct socket *socket, void *message, int size)
{
	struct sock *sock = socket->sk;

	return sock && size > 0 ? send((void *)sock, size, false, false) : 0;
}

SEC("fentry/sock_def_readable")
int BPF_PROG(on_readable, struct sock *sock)
{
	return data_ready(sock, false);
}

/* Before Linux 6.4, fentry cannot attach on arm64. */
SEC("kprobe/security_socket_sendmsg")
int probe_sending(struct entry_registers *entry)
{
	struct sock *sock = BPF_CORE_READ((struct socket *)entry_argument(entry, 0), sk);
	int size = (int)entry_argument(entry, 2);

	return sock && size > 0 ? send((void *)sock, size, false, true) : 0;
}

SEC("kprobe/sock_def_readable")
int probe_readable(struct entry_registers *entry)
{
	return data_ready((void *)entry_argument(entry, 0), true);
}

static __always_inline void begin_connecting(struct control *control, struct sample *sample,
					     struct connection *connection)
{
	connection->turn = TURN_CONNECT;
	connection->connecting = true;
	own_connection(control, sample, connection);
	connection->since = connection->began = bpf_ktime_get_ns();
}

GLOBAL int change_state(struct sample *sample, struct connection *connection, __u32 state)
{
	__u64 received, since, now = bpf_ktime_get_ns();

	if (!connection)
		return 0;
	if (state == STATE_ESTABLISHED) {
		since = __sync_lock_test_and_set(&connection->since, 0);
		if (since)
			charge_turn(sample, connection, find_route(connection->owner), since, now);
		return 0;
	}
	/* A socket that has only stopped sending may still get its reply. */
	if (state != STATE_CLOSE && !(READ_SOCKET(connection->sock, sk_shutdown) & RECEIVE_IS_SHUT))
		return 0;
	/* A FIN counts as one byte. If data came with it, that is a reply. */
	received = READ_TCP(connection->sock, bytes_received);
	if (received > connection->received + 1)
		arrive(sample, connection, received);
	return abandon_turn(sample, connection, now);
}

static __always_inline int enter_state(struct sock *sock, int state, bool by_address)
{
	struct sample *sample = get_socket_sample(SOCKET_STATE);
	struct control *control = get_control();
	struct connection *connection;

	if (!control || !sample || ((struct sock___socket *)sock)->sk_protocol != IPPROTO_TCP)
		return 0;
	if (state == STATE_SYN_SENT) {
		connection = add_connection(control, sock, bpf_get_current_task_btf(), by_address);
		if (connection)
			begin_connecting(control, sample, connection);
		return 0;
	}
	connection = find_connection(sock, by_address);
	if (!connection || (connection->side != SIDE_OPENED && !by_address))
		return 0;
	if (connection->since && connection->side == SIDE_OPENED)
		change_state(sample, connection, state);
	if (state == STATE_CLOSE)
		forget_connection(connection);
	return 0;
}

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(on_tcp_state, struct sock *sock, int old_state, int state)
{
	return enter_state(sock, state, false);
}

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(on_probed_state, struct sock *sock, int old_state, int state)
{
	return enter_state(sock, state, true);
}

static long sweep_connection(void *map, __u64 *sock, struct connection *connection, void *unused)
{
	if (has_gone(connection))
		forget_connection(connection);
	else if (connection->since && connection->side == SIDE_OPENED)
		sweep_turn(get_socket_sample(SOCKET_SWEEP), connection);
	return 0;
}

static long sweep_route(void *map, __u64 *id, struct route *route, void *unused)
{
	if (finish_route(get_socket_sample(SOCKET_SWEEP), route))
		bpf_map_delete_elem(&routes, id);
	return 0;
}

static long sweep_socket_user(void *map, __u64 *process, struct socket_user *user, void *unused)
{
	if (finish_socket_user(get_socket_sample(SOCKET_SWEEP), *process, user)) {
		charge_entry(BUDGET_USERS, user->payer, -1);
		bpf_map_delete_elem(&socket_users, process);
	}
	return 0;
}

/* The collector runs it at each bucket's end. */
SEC("syscall")
int sweep_sockets(void *ctx)
{
	bpf_for_each_map_elem(&opened, sweep_connection, NULL, 0);
	bpf_for_each_map_elem(&routes, sweep_route, NULL, 0);
	bpf_for_each_map_elem(&socket_users, sweep_socket_user, NULL, 0);
	return 0;
}
