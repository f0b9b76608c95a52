/* Lets a bounded number of requests through at once. The rest wait, and clients take turns, so one
 * with many requests delays another by one request at most. */
#pragma once

#include "base/error.h"

struct gate;

struct gate *gate_new(size_t places, size_t max_waiting);
void gate_free(struct gate *gate);
DEFINE_AUTO(gate, gate_free);

/* `client` is any number that tells clients apart. Returns 1 if it had to wait, else 0; -EBUSY if
 * too many wait already, `patience` nanoseconds pass, or the gate closes. */
MUST_CHECK int gate_enter(struct gate *gate, uint64_t client, int64_t patience, struct error *err);
void gate_leave(struct gate *gate);

/* Turns away all who wait or come later. */
void gate_close(struct gate *gate);

struct gate_load {
	size_t running, waiting;
};

struct gate_load gate_load(struct gate *gate);
