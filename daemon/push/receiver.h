/* Takes pushes, wherever they came from, and passes what is to be kept to the store. It also keeps
 * their account for the status, since most SDKs tell their users nothing of a refusal.
 * Safe from any thread. */
#pragma once

#include "base/json_writer.h"
#include "push/pool.h"
#include "push/push.h"
#include "push/sender.h"
#include "serve/services.h"

struct receiver;

/* All three must outlive it. `services` has the names of those that are being sampled. */
struct receiver *receiver_start(struct store *store, struct services *services,
				const struct options *options);

/* Where `receipt` is not NULL, what was stored is added to that JSON object. */
MUST_CHECK int receiver_take(struct receiver *receiver, struct push *push,
			     const struct push_sender *sender, const struct budget *budget,
			     struct json_writer *receipt, struct error *err);

/* For a request that was refused, whether or not it got as far as receiver_take(). */
void receiver_note_refusal(struct receiver *receiver, const struct error *why);

struct push_counts {
	uint64_t accepted, repeated, refused;
	struct pool_counts pool;
};

struct push_counts receiver_count(struct receiver *receiver);

/* The member "pushes" of the status, and the items that it adds to "warnings". */
void receiver_add_status(struct receiver *receiver, struct json_writer *json);
void receiver_add_warnings(struct receiver *receiver, struct json_writer *json);

/* Writes all that has been accepted. */
void receiver_finish(struct receiver *receiver);
void receiver_free(struct receiver *receiver);
