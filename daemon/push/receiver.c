#include "push/receiver.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/monitor.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/source.h"
#include "push/counters.h"
#include "push/roster.h"
#include "push/streams.h"

/* Pushes leave this many of the store's kinds to the collector and to files. */
#define RESERVED_KINDS 64
#define WARNING_TIME   (10 * MINUTE)

struct receiver {
	struct store *store;
	struct services *services;
	const struct options *options;
	struct pool *pool;

	struct monitor monitor;
	struct counters counters;
	struct streams streams;
	struct roster roster;
	kind_vec kinds; /* that are outside the table, and in the store or on their way there */
	int64_t tidied_at;
	struct push_counts counts;
	struct error refusal; /* the last one */
	int64_t refused_at;
};

/* One push on its way through. */
struct arrival {
	struct push *push;
	const struct push_sender *sender;
	struct push_content content, previous;
	int64_t wall, now;
};

static void arrival_free(struct arrival *arrival)
{
	push_content_free(&arrival->content);
	push_content_free(&arrival->previous);
}
DEFINE_AUTO_VALUE(arrival, arrival_free);

static const struct labels *labels_of(const struct pushed_type *type)
{
	return &type->bucket->rows.items[0].labels;
}

static uint64_t stream_key(const struct pushed_type *type)
{
	return labels_series_hash(labels_of(type)) + kind_hash(type->kind);
}

static bool has_weight(const struct pushed_type *type)
{
	vec_for_each(row, &type->bucket->rows)
		if (row->entries.count)
			return true;
	return false;
}

/* A batch is written later, for many senders at once, so what the store would refuse is refused
 * here. */
static int check_time(const struct receiver *receiver, const struct bucket *bucket, int64_t now,
		      struct error *err)
{
	if (bucket->start >= now - receiver->options->retention - MIN(bucket->length, MINUTE) &&
	    bucket->start >= DAY && bucket->start < now + DAY - MINUTE)
		return 0;
	error_fill(err, -EINVAL, "the profile's time, %s, is %s", format_time(bucket->start).text,
		   bucket->start < now ? "before the retention" : "a day or more in the future");
	return error_hint(err, "check the sender's clock");
}

static int check_kind(struct receiver *receiver, const struct kind *kind, struct error *err)
{
	struct source *source = store_source(receiver->store);
	AUTO_FREE kind_vec kinds = {};

	if (kind_known(kind->name))
		return 0;
	vec_for_each(known, &receiver->kinds)
		if (*known == kind)
			return 0;
	if (source->kinds(source, &kinds, err) < 0)
		return error_code(err->code);
	vec_for_each(known, &receiver->kinds)
		vec_push(&kinds, *known);
	vec_for_each(known, &kinds) {
		if (*known == kind)
			return 0;
		if (text_equal((*known)->name, kind->name))
			return error_set(err, -EBADMSG,
					 "the store has the kind %s in %s, not in %s", kind->name,
					 (*known)->unit, kind->unit);
	}
	if (kinds.count >= STORE_MAX_KINDS - RESERVED_KINDS)
		return error_set(err, -E2BIG, "the store has too many kinds to take %s too",
				 kind->name);
	vec_push(&receiver->kinds, kind);
	return 0;
}

static bool is_collected(const struct kind *kind)
{
	return text_lists("cpu offcpu wall remote await holder requests rss", ' ', kind->name);
}

/* .NET's SDK sends the two in separate requests, in either order. */
static bool also_sends_cpu(const struct receiver *receiver, const struct arrival *arrival,
			   const struct labels *labels)
{
	vec_for_each(type, &arrival->content.types)
		if (type->kind == KIND_CPU)
			return true;
	return text_equal(labels_get(labels, "spy_name"), "dotnetspy") ||
	       roster_has(&receiver->roster, labels_get(labels, "service"), KIND_CPU);
}

static bool must_keep_apart(const struct receiver *receiver, const struct arrival *arrival,
			    const struct pushed_type *type)
{
	enum pushed_cpu choice = receiver->options->pushed_cpu;

	/* The kind `wall` includes `cpu`, and a pushed wall profile holds that time already. */
	if (type->kind == KIND_WALL && also_sends_cpu(receiver, arrival, labels_of(type)))
		return true;
	if (!is_collected(type->kind) || choice == PUSHED_CPU_TOGETHER)
		return false;
	return choice == PUSHED_CPU_APART ||
	       services_has(receiver->services, labels_get(labels_of(type), "service")) ||
	       sender_may_be_sampled(arrival->sender, receiver->options);
}

static int keep_apart(struct pushed_type *type, struct error *err)
{
	AUTO_FREE char *name =
		xasprintf("%spushed_%s", type->kind->level ? "inuse_" : "", type->kind->name);

	if (kind_get(name, type->kind->unit, &type->kind, err) < 0)
		return error_code(err->code);
	vec_for_each(row, &type->bucket->rows)
		row->kind = type->kind;
	return 0;
}

static int admit(struct receiver *receiver, struct arrival *arrival, struct error *err)
{
	vec_for_each(type, &arrival->content.types)
		if (has_weight(type) &&
		    (check_time(receiver, type->bucket, arrival->wall, err) < 0 ||
		     (must_keep_apart(receiver, arrival, type) && keep_apart(type, err) < 0) ||
		     check_kind(receiver, type->kind, err) < 0))
			return error_code(err->code);
	return 0;
}

/* A push that brings its previous totals needs nothing to be remembered. */
static void subtract_previous(struct arrival *arrival, struct pushed_type *type)
{
	struct counters own = {};

	vec_for_each(previous, &arrival->previous.types) {
		if (previous->kind != type->kind)
			continue;
		previous->bucket->start = type->bucket->start;
		previous->bucket->length = 0;
		counters_subtract(&own, 0, previous->bucket, 0);
		counters_subtract(&own, 0, type->bucket, 0);
	}
	counters_free(&own);
}

static void make_flow(struct receiver *receiver, struct arrival *arrival, struct pushed_type *type)
{
	uint64_t source = stream_key(type) + (arrival->push->session ?: arrival->sender->address);

	if (cursor_left(&arrival->push->previous)) {
		subtract_previous(arrival, type);
	} else if (!counters_subtract(&receiver->counters, source, type->bucket, arrival->now)) {
		vec_for_each(row, &type->bucket->rows)
			row->entries.count = 0;
		vec_push(&arrival->content.warnings,
			 xasprintf("%s is a running total, so it is stored from the next push on",
				   type->kind->name));
	}
}

/* Go's SDK dates a process's first push back to a round time, when the process that it replaces may
 * still have run. That push is therefore taken for the first replica's. */
static void label_replica(struct receiver *receiver, const struct arrival *arrival,
			  struct pushed_type *type)
{
	struct bucket *bucket = type->bucket;
	uint64_t key = stream_key(type), session = arrival->push->session;
	AUTO_FREE char *number = NULL;
	size_t replica = 1;

	if (!session || streams_have_seen(&receiver->streams, key + session))
		replica = streams_find_replica(
			&receiver->streams, key,
			(struct window){ bucket->start, bucket->start + bucket->length },
			arrival->now);
	if (session)
		streams_note_seen(&receiver->streams, key + session, arrival->now);
	if (replica == 1)
		return;
	number = xasprintf("%zu", replica);
	vec_for_each(row, &bucket->rows)
		labels_set(&row->labels, "same_labels", number);
}

static void pass_on(struct receiver *receiver, struct arrival *arrival, struct pushed_type *type)
{
	if (!has_weight(type))
		return;
	roster_note(&receiver->roster, labels_get(labels_of(type), "service"), type->kind,
		    receiver->counts.accepted, arrival->wall);
	if (type->cumulative)
		make_flow(receiver, arrival, type);
	if (!type->bucket->length)
		streams_fill_length(&receiver->streams, stream_key(type), type->bucket,
				    arrival->now);
	if (type->kind->level && arrival->push->from_sdk)
		label_replica(receiver, arrival, type);
	if (has_weight(type))
		pool_add(receiver->pool, type->bucket, receiver->counts.accepted);
}

static void tidy(struct receiver *receiver, const struct arrival *arrival)
{
	if (arrival->now - receiver->tidied_at < MINUTE)
		return;
	receiver->tidied_at = arrival->now;
	receiver->kinds.count = 0;
	counters_expire(&receiver->counters, arrival->now);
	streams_expire(&receiver->streams, arrival->now);
	roster_expire(&receiver->roster, arrival->wall);
}

/* Returns 1 for a retry of a push that was taken before. */
static int take_read(struct receiver *receiver, struct arrival *arrival, struct error *err)
{
	uint64_t key = arrival->push->key;
	HOLD(&receiver->monitor);

	tidy(receiver, arrival);
	if (key && streams_have_seen(&receiver->streams, key)) {
		receiver->counts.repeated++;
		return 1;
	}
	if (admit(receiver, arrival, err) < 0)
		return error_code(err->code);
	if (key)
		streams_note_seen(&receiver->streams, key, arrival->now);
	receiver->counts.accepted++;
	vec_for_each(type, &arrival->content.types)
		pass_on(receiver, arrival, type);
	return 0;
}

static void write_receipt(const struct push_content *content, bool repeated,
			  struct json_writer *json)
{
	jw_bool(json, "repeated", repeated);
	jw_array(json, "kinds");
	vec_for_each(type, &content->types)
		if (!repeated && has_weight(type))
			jw_string(json, NULL, type->kind->name);
	jw_end_array(json);
	jw_array(json, "warnings");
	vec_for_each(warning, &content->warnings)
		jw_string(json, NULL, *warning);
	jw_end_array(json);
}

/* A process on this host gets the labels that it has when it is sampled, such as `host`. */
static void add_host_labels(const struct receiver *receiver, struct labels *labels)
{
	vec_for_each(pair, &receiver->options->collector.labels.pairs)
		if (!*labels_get(labels, pair->name))
			labels_set(labels, pair->name, pair->value);
}

int receiver_take(struct receiver *receiver, struct push *push, const struct push_sender *sender,
		  const struct budget *budget, struct json_writer *receipt, struct error *err)
{
	AUTO(arrival)
	struct arrival arrival = { push, sender, .wall = clock_wall(), .now = clock_monotonic() };
	int result;

	if (sender->place == SENDER_HERE && !receiver->options->no_collect)
		add_host_labels(receiver, &push->labels);
	result =
		pool_check_room(receiver->pool, err) ?:
			push_read(push, push->profile, arrival.wall, budget, &arrival.content, err);
	result = result ?:
			  push_read(push, push->previous, arrival.wall, budget, &arrival.previous,
				    err);
	result = result ?: take_read(receiver, &arrival, err);
	if (result < 0)
		return error_wrap(err, "a profile of %.80s", labels_get(&push->labels, "service"));
	pool_offer_write(receiver->pool);
	if (receipt)
		write_receipt(&arrival.content, result, receipt);
	return 0;
}

void receiver_note_refusal(struct receiver *receiver, const struct error *why)
{
	HOLD(&receiver->monitor);

	if (clock_wall() - receiver->refused_at > WARNING_TIME ||
	    !text_equal(why->message, receiver->refusal.message))
		log_warning(why, "refused a push");
	receiver->counts.refused++;
	receiver->refusal = *why;
	receiver->refused_at = clock_wall();
}

struct push_counts receiver_count(struct receiver *receiver)
{
	HOLD(&receiver->monitor);

	receiver->counts.pool = pool_count(receiver->pool);
	return receiver->counts;
}

void receiver_add_status(struct receiver *receiver, struct json_writer *json)
{
	struct push_counts counts = receiver_count(receiver);
	HOLD(&receiver->monitor);

	jw_object(json, "pushes");
	jw_int(json, "accepted", (int64_t)counts.accepted);
	jw_int(json, "repeated", (int64_t)counts.repeated);
	jw_int(json, "refused", (int64_t)counts.refused);
	jw_int(json, "records", (int64_t)counts.pool.records);
	jw_int(json, "waiting_bytes", (int64_t)counts.pool.waiting_bytes);
	roster_write(&receiver->roster, "services", json);
	jw_end_object(json);
}

void receiver_add_warnings(struct receiver *receiver, struct json_writer *json)
{
	const struct error *why = &receiver->refusal;
	AUTO_FREE char *text = NULL;
	HOLD(&receiver->monitor);

	if (clock_wall() - receiver->refused_at > WARNING_TIME)
		return;
	text = xasprintf("a push was refused at %s: %s%s%s",
			 format_time(time_floor(receiver->refused_at, SECOND)).text, why->message,
			 *why->hint ? "; " : "", why->hint);
	jw_string(json, NULL, text);
}

struct receiver *receiver_start(struct store *store, struct services *services,
				const struct options *options)
{
	struct receiver *receiver = xmalloc(sizeof(*receiver));

	*receiver =
		(struct receiver){ store, services, options, pool_start(store, options->max_size),
				   .monitor = MONITOR_INIT };
	return receiver;
}

void receiver_finish(struct receiver *receiver)
{
	pool_finish(receiver->pool);
}

void receiver_free(struct receiver *receiver)
{
	if (!receiver)
		return;
	pool_free(receiver->pool);
	counters_free(&receiver->counters);
	streams_free(&receiver->streams);
	roster_free(&receiver->roster);
	vec_free(&receiver->kinds);
	free(receiver);
}
