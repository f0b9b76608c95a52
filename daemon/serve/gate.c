#include "serve/gate.h"

#include "base/monitor.h"
#include "base/units.h"
#include "base/vec.h"

struct waiter {
	uint64_t client;
	uint64_t round; /* a client has one waiter in each round */
	bool admitted;
};

struct gate {
	struct monitor monitor;
	size_t places, max_waiting, running;
	uint64_t round;
	VEC(struct waiter *) queue; /* in order of arrival */
	bool closed;
};

struct gate *gate_new(size_t places, size_t max_waiting)
{
	struct gate *gate = xmalloc(sizeof(*gate));

	*gate = (struct gate){ MONITOR_INIT, .places = places, .max_waiting = max_waiting };
	return gate;
}

void gate_free(struct gate *gate)
{
	if (!gate)
		return;
	vec_free(&gate->queue);
	free(gate);
}

/* One client may fill the queue, but a client with nothing in it is always let in. */
static bool join_queue(struct gate *gate, struct waiter *waiter)
{
	bool first = true;

	waiter->round = gate->round;
	vec_for_each(other, &gate->queue) {
		if ((*other)->client == waiter->client) {
			waiter->round = MAX(waiter->round, (*other)->round + 1);
			first = false;
		}
	}
	if (!first && gate->queue.count >= gate->max_waiting)
		return false;
	vec_push(&gate->queue, waiter);
	return true;
}

static void leave_queue(struct gate *gate, const struct waiter *waiter)
{
	for (size_t i = 0; i < gate->queue.count; i++)
		if (gate->queue.items[i] == waiter)
			vec_remove(&gate->queue, i);
}

static int turn_away(const struct gate *gate, const char *why, struct error *err)
{
	error_fill(err, -EBUSY, "the daemon is %s", gate->closed ? "stopping" : why);
	return error_hint(err, "try again shortly");
}

int gate_enter(struct gate *gate, uint64_t client, int64_t patience, struct error *err)
{
	struct waiter waiter = { .client = client };
	int64_t deadline = clock_monotonic() + patience;
	HOLD(&gate->monitor);

	if (!gate->closed && gate->running < gate->places) {
		gate->running++;
		return 0;
	}
	if (gate->closed || !join_queue(gate, &waiter))
		return turn_away(gate, "busy: too many requests are waiting", err);
	while (!waiter.admitted && !gate->closed && monitor_wait(&gate->monitor, deadline))
		;
	leave_queue(gate, &waiter);
	return waiter.admitted ? 1 : turn_away(gate, "busy: the request waited too long", err);
}

void gate_leave(struct gate *gate)
{
	struct waiter *next = NULL;
	HOLD(&gate->monitor);

	vec_for_each(waiter, &gate->queue)
		if (!next || (*waiter)->round < next->round)
			next = *waiter;
	if (!next || gate->closed) {
		gate->running--;
		return;
	}
	gate->round = next->round;
	next->admitted = true;
	leave_queue(gate, next);
	monitor_wake(&gate->monitor);
}

void gate_close(struct gate *gate)
{
	HOLD(&gate->monitor);

	gate->closed = true;
	monitor_wake(&gate->monitor);
}

struct gate_load gate_load(struct gate *gate)
{
	HOLD(&gate->monitor);

	return (struct gate_load){ gate->running, gate->queue.count };
}
