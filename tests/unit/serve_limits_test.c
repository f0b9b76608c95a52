/* The gate that requests queue at, and the table that cuts connections off. */
#include <sched.h>
#include <sys/socket.h>

#include "base/monitor.h"
#include "serve/connections.h"
#include "serve/gate.h"
#include "test.h"

struct visitor {
	struct gate *gate;
	char name; /* of its client */
	char *order;
	int result;
	pthread_t thread;
};

static void *visit(void *context)
{
	struct visitor *visitor = context;
	struct error err = {};

	visitor->result = gate_enter(visitor->gate, visitor->name, HOUR, &err);
	if (visitor->result >= 0) {
		visitor->order[strlen(visitor->order)] = visitor->name;
		gate_leave(visitor->gate);
	}
	return NULL;
}

static void line_up(struct gate *gate, const char *names, struct visitor *visitors, char *order)
{
	for (size_t i = 0; names[i]; i++) {
		visitors[i] = (struct visitor){ gate, names[i], order };
		visitors[i].thread = thread_start("visitor", visit, &visitors[i]);
		while (gate_load(gate).waiting <= i)
			sched_yield();
	}
}

static void clients_take_turns(UNUSED void **state)
{
	AUTO(gate) struct gate *gate = gate_new(1, 100);
	struct visitor visitors[7];
	struct error err = {};
	char order[8] = "";

	assert_int_equal(gate_enter(gate, 'a', HOUR, &err), 0);
	line_up(gate, "aaaabbc", visitors, order);
	gate_leave(gate);
	for (size_t i = 0; i < ARRAY_SIZE(visitors); i++)
		pthread_join(visitors[i].thread, NULL);
	assert_string_equal(order, "abcabaa");
	assert_int_equal(gate_load(gate).running, 0);
}

static void a_full_queue_refuses_only_the_client_that_filled_it(UNUSED void **state)
{
	AUTO(gate) struct gate *gate = gate_new(1, 2);
	struct visitor visitors[2];
	struct error err = {};
	char order[4] = "";

	assert_int_equal(gate_enter(gate, 'a', HOUR, &err), 0);
	line_up(gate, "aa", visitors, order);
	assert_int_equal(gate_enter(gate, 'a', HOUR, &err), -EBUSY);
	assert_contains(err.message, "too many");
	assert_int_equal(gate_enter(gate, 'b', MILLISECOND, &err), -EBUSY);
	assert_contains(err.message, "waited too long");

	gate_close(gate);
	for (size_t i = 0; i < ARRAY_SIZE(visitors); i++) {
		pthread_join(visitors[i].thread, NULL);
		assert_int_equal(visitors[i].result, -EBUSY);
	}
	assert_int_equal(gate_load(gate).waiting, 0);
}

struct crowd {
	struct connections *all;
	struct connection *connections[8];
	int sockets[8][2];
	size_t count;
	char open[9];
};

static struct connection *join(struct crowd *crowd, uint64_t client, enum phase phase, size_t bytes)
{
	size_t i = crowd->count++;

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, crowd->sockets[i]), 0);
	crowd->connections[i] = connections_add(crowd->all, crowd->sockets[i][0], client);
	connection_enter(crowd->connections[i], phase, bytes);
	return crowd->connections[i];
}

/* As the clients see it: 'o' for open and '-' for closed. */
static const char *who_is_open(struct crowd *crowd)
{
	char byte;

	for (size_t i = 0; i < crowd->count; i++)
		crowd->open[i] = recv(crowd->sockets[i][1], &byte, 1, MSG_DONTWAIT) ? 'o' : '-';
	return crowd->open;
}

static void crowd_free(struct crowd *crowd)
{
	for (size_t i = 0; i < crowd->count; i++) {
		connection_remove(crowd->connections[i]);
		close(crowd->sockets[i][0]);
		close(crowd->sockets[i][1]);
	}
	connections_free(crowd->all);
}
DEFINE_AUTO_VALUE(crowd, crowd_free);

static void the_greediest_client_loses_its_idlest_connection(UNUSED void **state)
{
	AUTO(crowd) struct crowd crowd = { connections_new(
		(struct connection_limits){ 5, GIB(1), HOUR }) };

	join(&crowd, 'a', PHASE_AWAITING, 0);
	join(&crowd, 'b', PHASE_WORKING, 0);
	join(&crowd, 'b', PHASE_RECEIVING, 0);
	join(&crowd, 'b', PHASE_AWAITING, 0);
	join(&crowd, 'b', PHASE_AWAITING, 0);
	join(&crowd, 'c', PHASE_AWAITING, 0);
	assert_string_equal(who_is_open(&crowd), "ooo-oo");
	join(&crowd, 'd', PHASE_AWAITING, 0);
	join(&crowd, 'e', PHASE_AWAITING, 0);
	assert_string_equal(who_is_open(&crowd), "oo---ooo");
}

static void a_large_reply_has_longer_but_a_fast_start_buys_nothing(UNUSED void **state)
{
	AUTO(crowd) struct crowd crowd = { connections_new(
		(struct connection_limits){ 8, GIB(1), MINUTE }) };

	join(&crowd, 'a', PHASE_AWAITING, 0);
	connection_received(join(&crowd, 'a', PHASE_RECEIVING, 0), MIB(200));
	join(&crowd, 'a', PHASE_SENDING, 600 * SLOWEST_BYTES_A_SECOND);
	join(&crowd, 'a', PHASE_WORKING, 0);
	connections_expire(crowd.all, clock_monotonic());
	assert_string_equal(who_is_open(&crowd), "oooo");
	connections_expire(crowd.all, clock_monotonic() + 2 * MINUTE);
	assert_string_equal(who_is_open(&crowd), "--oo");
	connections_expire(crowd.all, clock_monotonic() + 12 * MINUTE);
	assert_string_equal(who_is_open(&crowd), "---o");
}

static void unread_replies_cannot_pile_up(UNUSED void **state)
{
	AUTO(crowd) struct crowd crowd = { connections_new(
		(struct connection_limits){ 8, MIB(100), HOUR }) };

	join(&crowd, 'a', PHASE_SENDING, KIB(1));
	for (int i = 0; i < 3; i++)
		join(&crowd, 'a', PHASE_SENDING, MIB(40));
	assert_string_equal(who_is_open(&crowd), "o-oo");
	join(&crowd, 'a', PHASE_SENDING, MIB(200));
	assert_string_equal(who_is_open(&crowd), "o---o");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(clients_take_turns),
		cmocka_unit_test(a_full_queue_refuses_only_the_client_that_filled_it),
		cmocka_unit_test(the_greediest_client_loses_its_idlest_connection),
		cmocka_unit_test(a_large_reply_has_longer_but_a_fast_start_buys_nothing),
		cmocka_unit_test(unread_replies_cannot_pile_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
