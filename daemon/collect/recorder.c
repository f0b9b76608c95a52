#include "collect/recorder.h"

#include <bpf/bpf.h>

#include "base/text.h"
#include "collect/schedule.h"
#include "collect/scope.h"
#include "collect/ticker.h"

struct recording {
	struct capture_order order;
	uint32_t cookie;
	struct window span; /* on the monotonic clock */
	struct ticker *ticker;
	struct capture *capture;
	VEC(struct event_record) unnamed;
	uint64_t samples, lost_before;
};

struct capture_recorder {
	struct programs *programs;
	struct name_sources *sources;
	VEC(struct recording) running;
	uint32_t last_cookie;
};

struct capture_recorder *recorder_new(struct programs *programs, struct name_sources *sources)
{
	struct capture_recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->programs = programs;
	recorder->sources = sources;
	return recorder;
}

static int64_t period_of(const struct recording *recording)
{
	return SECOND / recording->order.frequency;
}

static bool records_pid(const struct recording *recording, uint32_t pid)
{
	for (size_t i = 0; i < recording->order.pid_count; i++)
		if (recording->order.pids[i] == pid)
			return true;
	return false;
}

static void update_period(struct capture_recorder *recorder)
{
	int64_t shortest = 0;

	vec_for_each(recording, &recorder->running)
		if (!shortest || period_of(recording) < shortest)
			shortest = period_of(recording);
	recorder->programs->control->capture_period = shortest;
}

static void remove_recording(struct capture_recorder *recorder, size_t index)
{
	struct recording removed = recorder->running.items[index];

	vec_remove(&recorder->running, index);
	update_period(recorder);
	for (size_t i = 0; i < removed.order.pid_count; i++) {
		bool shared = false;

		vec_for_each(other, &recorder->running)
			shared |= records_pid(other, removed.order.pids[i]);
		if (!shared)
			bpf_map_delete_elem(recorder->programs->captured_pids,
					    &removed.order.pids[i]);
	}
	ticker_free(removed.ticker);
	capture_free(removed.capture);
	vec_free(&removed.unnamed);
}

void recorder_free(struct capture_recorder *recorder)
{
	if (!recorder)
		return;
	while (recorder->running.count)
		remove_recording(recorder, 0);
	vec_free(&recorder->running);
	free(recorder);
}

/* The server checks orders too, but it is the less trusted of the two. */
static int check_order(const struct capture_order *order, struct error *err)
{
	if (!order->pid_count || order->pid_count > CAPTURE_MAX_PIDS || !order->frequency ||
	    order->frequency > CAPTURE_MAX_FREQUENCY || order->length <= 0 ||
	    order->length > CAPTURE_MAX_SECONDS * SECOND)
		return error_set(err, -EINVAL,
				 "a capture takes 1 to %d pids, up to %d s and up to %d Hz",
				 CAPTURE_MAX_PIDS, CAPTURE_MAX_SECONDS, CAPTURE_MAX_FREQUENCY);
	for (size_t i = 0; i < order->pid_count; i++)
		if (scope_check_pid(order->pids[i], err) < 0)
			return err->code;
	return 0;
}

int recorder_start(struct capture_recorder *recorder, const struct capture_order *order,
		   struct error *err)
{
	struct recording recording = { .order = *order, .cookie = ++recorder->last_cookie };
	struct programs *programs = recorder->programs;
	const uint32_t mark = CAPTURE_ORDERED;
	struct moment now;

	if (check_order(order, err) < 0)
		return err->code;
	if (recorder->running.count == MAX_RUNNING_CAPTURES) {
		error_set(err, -EBUSY, "%d captures are running already", MAX_RUNNING_CAPTURES);
		return error_hint(err, "try again when one has ended");
	}
	if (ticker_new(programs->tick_program, period_of(&recording), recording.cookie,
		       &recording.ticker, err) < 0)
		return err->code;
	for (size_t i = 0; i < order->pid_count; i++)
		bpf_map_update_elem(programs->captured_pids, &order->pids[i], &mark, BPF_ANY);

	now = moment_now();
	recording.span = (struct window){ now.monotonic, now.monotonic + order->length };
	recording.lost_before = programs->control->capture_lost;
	recording.capture = capture_new();
	recording.capture->start = now.wall;
	recording.capture->frequency = order->frequency;
	vec_push(&recorder->running, recording);
	update_period(recorder);
	return 0;
}

void recorder_renew_tickers(struct capture_recorder *recorder)
{
	vec_for_each(recording, &recorder->running)
		ticker_set_program(recording->ticker, recorder->programs->tick_program);
}

int recorder_confirm(struct capture_recorder *recorder, struct error *err)
{
	const struct capture_order *order = &vec_last(&recorder->running).order;

	for (size_t i = 0; i < order->pid_count; i++) {
		uint32_t mark = CAPTURE_ORDERED;

		bpf_map_lookup_elem(recorder->programs->captured_pids, &order->pids[i], &mark);
		if (mark == CAPTURE_IN_SCOPE)
			continue;
		error_set(err, -ENOENT, "process %u has exited, or is outside the daemon's scope",
			  order->pids[i]);
		remove_recording(recorder, recorder->running.count - 1);
		return error_hint(err, "only what the daemon's --cgroup and --pid cover can be "
				       "captured; `smolder status` shows them");
	}
	return 0;
}

/* A tick stands for the period that it starts: dated back, it could pass a wait that came first.
 * What lies outside the capture is cut off. */
static void add_event(struct recording *recording, struct event_record event)
{
	int64_t length = event.cookie ? period_of(recording) : (int64_t)event.duration;
	int64_t from = MAX((int64_t)event.time, recording->span.from);
	int64_t to = MIN((int64_t)event.time + length, recording->span.to);

	if (from >= to)
		return;
	if (recording->samples == RECORDER_MAX_SAMPLES) {
		recording->capture->lost++;
		return;
	}
	event.time = from - recording->span.from;
	event.duration = to - from;
	vec_push(&recording->unnamed, event);
	recording->samples++;
}

void recorder_add(struct capture_recorder *recorder, const struct event_record *event)
{
	vec_for_each(recording, &recorder->running)
		if ((!event->cookie || event->cookie == recording->cookie) &&
		    records_pid(recording, event->pid))
			add_event(recording, *event);
}

/* A capture's labels are those that all its threads have in common. */
static void narrow_labels(struct capture *capture, const struct labels *labels)
{
	AUTO(labels) struct labels before = capture->labels;

	capture->labels = (struct labels){};
	vec_for_each(label, &labels->pairs)
		if (!capture->threads.count ||
		    text_equal(label->value, labels_get(&before, label->name)))
			labels_set(&capture->labels, label->name, label->value);
}

/* Its index in the capture, plus one; 0 if a rule leaves its process out. */
static size_t add_thread(struct capture *capture, const struct namer *namer,
			 const struct event_record *event)
{
	AUTO(labels) struct labels labels = {};

	if (!namer_labels(namer, &event->key, &labels))
		return 0;
	narrow_labels(capture, &labels);
	HOLD(jobs_lock(namer->sources->jobs));
	return capture_thread(capture, event->pid, event->tid,
			      process_table_comm(namer->sources->processes, event->key.process),
			      event->key.thread) +
	       1;
}

static void name_events(struct recording *recording, struct name_sources *sources)
{
	struct capture *capture = recording->capture;
	AUTO(namer) struct namer namer = { .sources = sources, .stacks = capture->stacks };
	AUTO(map) struct map threads = {};

	vec_for_each(event, &recording->unnamed) {
		uint64_t thread_key =
			hash_string(event->key.thread, event->key.process + event->tid);
		struct named_sample named;
		struct map_entry *thread;
		bool added;

		if (!namer_covers(sources, &event->key)) {
			capture->lost++;
			continue;
		}
		thread = map_insert(&threads, thread_key, &added);
		if (added)
			thread->value = add_thread(capture, &namer, event);
		if (!thread->value)
			continue;
		named = namer_name(&namer, &event->key);
		capture_add(capture, thread->value - 1,
			    (struct capture_sample){ event->time, event->duration, named.node,
						     named.wait });
	}
	vec_free(&recording->unnamed);
}

void recorder_prepare(struct capture_recorder *recorder)
{
	int64_t now = clock_monotonic();

	namer_begin_preparing(recorder->sources);
	vec_for_each(recording, &recorder->running)
		vec_for_each(event, &recording->unnamed)
			if (namer_covers(recorder->sources, &event->key))
				namer_prepare(recorder->sources, &event->key, now);
}

void recorder_name_events(struct capture_recorder *recorder)
{
	vec_for_each(recording, &recorder->running)
		name_events(recording, recorder->sources);
}

static struct recording *first_to_end(const struct capture_recorder *recorder)
{
	struct recording *first = NULL;

	vec_for_each(recording, &recorder->running)
		if (!first || recording->span.to < first->span.to)
			first = recording;
	return first;
}

int64_t recorder_deadline(const struct capture_recorder *recorder)
{
	return recorder->running.count ? first_to_end(recorder)->span.to : INT64_MAX;
}

struct capture *recorder_finish(struct capture_recorder *recorder, int64_t until, int64_t *id)
{
	struct recording *recording = first_to_end(recorder);
	struct capture *capture;

	name_events(recording, recorder->sources);
	capture = MOVE(recording->capture);
	capture->length = MAX(MIN(until, recording->span.to) - recording->span.from, 0);
	capture->lost += recorder->programs->control->capture_lost - recording->lost_before;
	capture_finish(capture);
	*id = recording->order.id;
	remove_recording(recorder, recording - recorder->running.items);
	return capture;
}
