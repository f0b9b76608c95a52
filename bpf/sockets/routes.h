/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Adds up each process's calls to each peer, and the requests that it serves.
 *
 * Every call is timed and counted, but only some have their stack taken, since that is the
 * expensive part. A call's length is not known when it is sent, so its chance of a stack follows
 * the mean length of calls to its peer. The other calls are added to a *share* for calls of about
 * their length, and the next of that length that has a stack takes the whole share. So totals are
 * exact, and a rare slow query is never charged to the code that makes the many fast ones. */
#pragma once

#include "bpf/sockets/budgets.h"
#include "bpf/sockets/socket.h"
#include "bpf/waits.h"

#define MILLISECOND 1000000ULL

#define ROUTE_LIFETIME (600 * SECOND) /* since its last use, while there is room */

/* A peer whose calls take this long on average has a stack for each, until its process has spent
 * its budget. Each level of the throttle doubles it. */
#define LOWEST_CALL_THRESHOLD 16384ULL
#define MAX_CALL_LEVEL	      24
#define MEAN_OF_CALLS	      32

/* Each class is for calls four times as long as the one before: under 262 µs, to over 1.07 s. */
enum { SHORTEST_CLASS_BITS = 18, LENGTH_CLASSES = 8 };
enum { SHARE_CONNECT = LENGTH_CLASSES, SHARE_HEARTBEAT, SHARE_COUNT };

/* Where a call was sent from. */
struct call_site {
	__u64 user_stack, labels;
	char thread[TASK_NAME_SIZE];
	__u64 expires; /* the epoch in which the collector may have forgotten them; 0 for none */
};

struct share {
	__u64 time, calls;
	__u64 since, until;    /* between which they lie */
	struct call_site site; /* the latest of this share's */
};

/* One process's calls to one peer. */
struct route {
	__u64 process, used_at, used_epoch;
	__u64 mean;
	__u32 level, payer;
	/* Its recent record, from which turns.h judges whether a send awaits a reply. */
	__u32 answered, unanswered, overlap;
	__u32 has_heartbeats;
	struct share shares[SHARE_COUNT];
	struct peer peer;
};

/* A process that uses sockets. */
struct socket_user {
	__u64 requests, since;
	__u64 used_epoch;
	__s64 routes;
	__u64 payer;
	struct throttle stacks;
};

/* These two are not LRU maps, since what an evicted entry had added up would be lost. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_ROUTES);
	__type(key, __u64);
	__type(value, struct route);
} routes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_ROUTES);
	__type(key, __u64);
	__type(value, struct socket_user);
} socket_users SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, struct server);
} servers SEC(".maps");

/* Its one value stays all zeroes. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct route);
} blank_route SEC(".maps");

static __always_inline struct route *find_route(__u64 id)
{
	return bpf_map_lookup_elem(&routes, &id);
}

static __always_inline struct socket_user *find_socket_user(__u64 process)
{
	return bpf_map_lookup_elem(&socket_users, &process);
}

/* Marks the process's entry as in use, and makes it if need be. */
static __always_inline struct socket_user *use_socket_user(struct control *control, __u64 process,
							   __u32 payer)
{
	struct socket_user fresh = { .used_epoch = control->epoch,
				     .payer = payer,
				     .since = bpf_ktime_get_ns() };
	struct socket_user *user = find_socket_user(process);

	if (!user && has_room(BUDGET_USERS, payer, MAX_ROUTES)) {
		if (!bpf_map_update_elem(&socket_users, &process, &fresh, BPF_NOEXIST))
			charge_entry(BUDGET_USERS, payer, 1);
		user = find_socket_user(process);
	}
	if (user)
		user->used_epoch = control->epoch;
	return user;
}

/* Gives the id of the process's route to the peer, which may not exist yet. If the process has too
 * many peers for a new one, the peer becomes PEER_OTHERS. */
GLOBAL __u64 choose_route(__u64 process, struct peer *peer)
{
	const struct socket_user *user = find_socket_user(process);

	if (!peer)
		return 0;
	if (user && user->routes >= MAX_PEERS_OF_A_PROCESS &&
	    !find_route(mix(process, peer->place)))
		*peer = (struct peer){ .form = PEER_OTHERS };
	return mix(process, peer->place);
}

/* Marks the route of an opened socket as in use, and makes it if need be. Returns its id, or 0 if
 * there is no room. */
GLOBAL __u64 use_route(__u64 process, __u32 payer, __u64 sock)
{
	struct control *control = get_control();
	struct socket_user *user = control ? use_socket_user(control, process, payer) : NULL;
	struct route *route;
	struct peer peer = {};
	bool added = false;
	__u32 zero = 0;
	__u64 id;

	if (!control || !user)
		return 0;
	read_listening_end(sock, false, &peer);
	id = choose_route(process, &peer);
	route = find_route(id) ?: bpf_map_lookup_elem(&blank_route, &zero);
	if (route && !route->process) {
		added = has_room(BUDGET_ROUTES, payer, MAX_ROUTES) &&
			!bpf_map_update_elem(&routes, &id, route, BPF_NOEXIST);
		route = find_route(id);
	}
	if (!route)
		return 0;
	if (added) {
		__sync_fetch_and_add(&user->routes, 1);
		__sync_fetch_and_add(&control->sockets.routes, 1);
		charge_entry(BUDGET_ROUTES, payer, 1);
		route->payer = payer;
		route->peer = peer;
		route->process = process;
	}
	route->used_at = bpf_ktime_get_ns();
	route->used_epoch = control->epoch;
	throttle_relax(&user->stacks, route->used_at, SECOND);
	throttle_relax(&control->sockets.stacks, route->used_at, MACHINE_BURST);
	route->level = at_least(user->stacks.level, control->sockets.stacks.level);
	return id;
}

/* Notes that the process answers on an accepted socket. Returns false if there is no room. */
GLOBAL int note_server(__u64 process, __u32 payer, __u64 sock)
{
	struct control *control = get_control();
	struct server server = { process, control ? control->epoch : 0 };
	const struct server *known;
	struct peer end = {};

	if (!control || !use_socket_user(control, process, payer))
		return false;
	read_listening_end(sock, true, &end);
	known = bpf_map_lookup_elem(&servers, &end.place);
	if (!known || known->epoch != server.epoch)
		bpf_map_update_elem(&servers, &end.place, &server, BPF_ANY);
	return true;
}

/* Decides whether a call gets a stack, and pays for it. Until a peer has answered, its calls are
 * taken to be slow. */
static __always_inline bool wants_call_stack(struct control *control, struct route *route,
					     __u64 now)
{
	__u64 threshold = LOWEST_CALL_THRESHOLD << at_most(route->level, MAX_CALL_LEVEL);
	__u64 mean = route->mean ?: SECOND;
	struct socket_user *user;

	if (mean < threshold && random_below(threshold) >= mean)
		return false;
	user = find_socket_user(route->process);
	if (!user)
		return false;
	/* One process may spend half of the machine's budget. */
	throttle_charge(&user->stacks, now, 2 * control->wait_cost, SECOND, MAX_CALL_LEVEL);
	throttle_charge(&control->sockets.stacks, now, control->wait_cost, MACHINE_BURST,
			MAX_CALL_LEVEL);
	route->level = at_least(user->stacks.level, control->sockets.stacks.level);
	return true;
}

static __always_inline void note_call_length(struct route *route, __u64 length)
{
	__u64 count = at_most(route->answered + 1, MEAN_OF_CALLS);

	route->mean = at_least(route->mean - route->mean / count + length / count, 1);
}

static __always_inline __u32 length_class(__u64 length)
{
	__u32 class = 0;

	for (int i = 0; i < LENGTH_CLASSES - 1; i++)
		class += !!(length >> (SHORTEST_CLASS_BITS + 2 * i));
	return class;
}

static __always_inline struct share *share_at(struct route *route, __u32 index)
{
	return &route->shares[bounded(index, SHARE_COUNT - 1)];
}

static __always_inline bool site_is_known(const struct control *control,
					  const struct call_site *site)
{
	return site->expires > control->epoch;
}

/* The collector keeps a stack for one bucket after the last that used it. */
static __always_inline void renew_site(const struct control *control, struct call_site *site)
{
	site->expires = control->epoch + 2;
}

/* Gives the sample this peer. */
static __always_inline void keep_peer(struct sample *sample, struct peer *peer)
{
	struct stack_record header = { RING_STACK, .count = PEER_WORDS };

	header.id = sample->key.peer = mix(peer->place, 1 + peer->overlapping);
	send_stack(sample, &header, peer, sizeof(*peer));
}

GLOBAL int begin_call_sample(struct sample *sample, struct route *route, struct call_site *site)
{
	const struct control *control = get_control();

	if (!sample || !route || !site || !control)
		return 0;
	begin_process_sample(sample, route->process, route->payer);
	sample->key.kind = SAMPLE_REMOTE;
	keep_peer(sample, &route->peer);
	if (site_is_known(control, site)) {
		renew_site(control, site);
		sample->key.user_stack = site->user_stack;
		sample->key.labels = site->labels;
		__builtin_memcpy(sample->key.thread, site->thread, TASK_NAME_SIZE);
	}
	return 0;
}

/* Has the collector keep a site's stack for another bucket, though it has no time in this one. */
GLOBAL int keep_site(struct sample *sample, struct route *route, struct call_site *site)
{
	struct control *control = get_control();
	struct sample_key key;

	if (!sample || !route || !site || !control || !site_is_known(control, site))
		return 0;
	begin_call_sample(sample, route, site);
	key = sample->key;
	key.hint = HINT_NETWORK;
	add_to_set(control, control->active_set & 1, &key,
		   (struct sample_count){ .payer = route->payer });
	return 0;
}

/* Counts what a share has added up, under its site. Calls near the edge of a class fall on both
 * sides of it, so a share that has no site may borrow its neighbour's. */
GLOBAL int count_share(struct sample *sample, struct route *route, __u32 index)
{
	const struct control *control = get_control();
	struct share *share, *lender;
	__u64 time;

	if (!sample || !route || !control)
		return 0;
	lender = share = share_at(route, index);
	if (!(share->time | share->calls))
		return 0;
	if (index < LENGTH_CLASSES - 1 && !site_is_known(control, &lender->site))
		lender = share_at(route, index + 1);
	if (index && index < LENGTH_CLASSES && !site_is_known(control, &lender->site))
		lender = share_at(route, index - 1);
	begin_call_sample(sample, route, &lender->site);
	time = __sync_lock_test_and_set(&share->time, 0);
	sample->since = share->since;
	sample->until = at_least(share->until, sample->since);
	sample->events = __sync_lock_test_and_set(&share->calls, 0);
	return count_sample(sample,
			    index == SHARE_CONNECT   ? HINT_CONNECTING :
			    index == SHARE_HEARTBEAT ? HINT_IDLE :
						       HINT_NETWORK,
			    time);
}

static __always_inline void add_to_share(struct route *route, __u32 index, __u64 since, __u64 until,
					 bool is_call)
{
	struct share *share = share_at(route, index);

	if (!share->time || since < share->since)
		share->since = since;
	share->until = until;
	__sync_fetch_and_add(&share->time, until - since);
	if (is_call)
		__sync_fetch_and_add(&share->calls, 1);
}

/* A call that has a stack takes all that has been added to the share. */
static __always_inline void claim_share(struct sample *sample, struct route *route, __u32 index,
					struct call_site *site)
{
	const struct control *control = get_control();

	if (!control || !site_is_known(control, site))
		return;
	renew_site(control, site);
	share_at(route, index)->site = *site;
	count_share(sample, route, index);
}

/* At a bucket's end. Returns whether the route should go. */
GLOBAL int finish_route(struct sample *sample, struct route *route)
{
	struct control *control = get_control();
	struct socket_user *user = route ? find_socket_user(route->process) : NULL;

	if (!route || !control)
		return false;
	if (route->used_epoch + 1 >= control->epoch) {
		for (__u32 index = 0; index < SHARE_COUNT; index++) {
			struct share *share = share_at(route, index);

			if (share->time | share->calls)
				count_share(sample, route, index);
			else
				keep_site(sample, route, &share->site);
		}
		return false;
	}
	if (control->sweep_until < route->used_at + ROUTE_LIFETIME &&
	    control->sockets.routes < MAX_ROUTES / 4 && user &&
	    user->routes < MAX_PEERS_OF_A_PROCESS)
		return false;
	if (user)
		__sync_fetch_and_add(&user->routes, -1);
	__sync_fetch_and_add(&control->sockets.routes, -1);
	charge_entry(BUDGET_ROUTES, route->payer, -1);
	return true;
}

/* A reply came from the route's peer. If no profiled process has sent one from there lately, the
 * place has passed to a process that is not profiled. */
GLOBAL int check_server(struct route *route)
{
	const struct control *control = get_control();
	__u64 place = route ? route->peer.place : 0;
	const struct server *server = bpf_map_lookup_elem(&servers, &place);

	if (control && server && server->epoch + 2 < control->epoch)
		bpf_map_delete_elem(&servers, &place);
	return 0;
}

/* At a bucket's end. Returns whether the entry should go. */
GLOBAL int finish_socket_user(struct sample *sample, __u64 process, struct socket_user *user)
{
	const struct control *control = get_control();

	if (!sample || !user || !control)
		return false;
	begin_process_sample(sample, process, user->payer);
	sample->since = user->since;
	sample->until = user->since = at_least(control->sweep_until, user->since);
	if (!user->requests)
		return user->routes <= 0 && user->used_epoch + 1 < control->epoch;
	sample->key.kind = SAMPLE_REQUESTS;
	count_sample(sample, HINT_NETWORK, __sync_lock_test_and_set(&user->requests, 0));
	return false;
}
