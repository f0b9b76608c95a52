#include "collect/collector.h"

#include <bpf/libbpf.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "base/log.h"
#include "collect/intake.h"
#include "collect/label_sources.h"
#include "collect/late_runtimes.h"
#include "collect/recorder.h"
#include "collect/report.h"
#include "collect/rooms.h"
#include "collect/sandbox.h"
#include "collect/schedule.h"
#include "collect/scope.h"
#include "collect/sweep.h"
#include "collect/tasks.h"
#include "collect/ticker.h"
#include "profile/codec.h"
#include "targets/deadlines.h"

/* Between looks at whether a bucket that is held back may go. */
#define HOLD_INTERVAL (20 * MILLISECOND)
/* How long a capture's end waits for jobs. The last bucket may be all that `smolder record` has, so
 * it waits longer, but not while something is stalled. */
#define CAPTURE_NAMES_TIMEOUT (2 * STALL_AFTER)
#define LAST_NAMES_TIMEOUT    (LONGEST_HOLD / 2)
#define STALLED_STOP_TIMEOUT  (3 * STALL_AFTER)
/* The first bucket may be over at once, so the start waits for the files of sleeping threads. */
#define FIRST_NAMES_TIMEOUT (2 * SECOND)
#define FLUSH_TIMEOUT	    (10 * SECOND)

/* Between sweeps that look for threads which have entered the scope. */
#define ADOPTION_INTERVAL SECOND
/* Between looks at whether a --cgroup has been made anew. */
#define SCOPE_INTERVAL SECOND

struct collector {
	const struct collector_options *options;
	struct channel *server;
	struct programs *programs;
	struct name_sources *names;
	struct intake *intake;
	struct capture_recorder *recorder;
	struct ticker *ticker;
	struct late_runtimes *late;
	struct tasks *tasks;	      /* NULL with --no-offcpu */
	struct label_sources *labels; /* NULL without --sample-label */
	struct ring_buffer *ring;
	int signals;

	struct schedule schedule;
	struct ledger ledger;
	warning_vec warnings;
	bool new_threads;
	int64_t next_adoption, next_scope_check;
	int64_t hold_until, next_release; /* while the ledger has sealed buckets */
};

/* Detaches from the kernel. The rooms stay, and their lock is kept, so that no job goes on. */
static void collector_free(struct collector *collector)
{
	struct name_sources *names = collector->names;

	if (names->jobs)
		monitor_enter(jobs_lock(names->jobs));
	if (names->workers)
		workers_stop(names->workers);
	ticker_free(collector->ticker);
	recorder_free(collector->recorder);
	ring_buffer__free(collector->ring);
	kernel_symbols_free(names->kernel);
	programs_free(collector->programs);
	descriptor_auto(&collector->signals);
	ledger_free(&collector->ledger);
	vec_free(&collector->warnings);
}
DEFINE_AUTO_VALUE(collector, collector_free);

static int take_record(void *context, void *record, size_t size UNUSED)
{
	struct collector *collector = context;

	switch (*(const uint32_t *)record) {
	case RING_STACK:
		catalog_add_stack(&collector->names->catalog, record);
		break;
	case RING_PROCESS: {
		HOLD(jobs_lock(collector->names->jobs));
		process_table_note_record(collector->names->processes, record);
		tasks_note_process(collector->tasks, ((const struct sighting_record *)record)->id);
		label_sources_note_process(collector->labels,
					   ((const struct sighting_record *)record)->id);
		break;
	}
	case RING_EVENT:
		recorder_add(collector->recorder, record);
		break;
	case RING_LOCK_WAIT:
		ledger_add_lock_wait(&collector->ledger, record);
		break;
	case RING_DEATH:
		ledger_add_death(&collector->ledger, record);
		break;
	case RING_CROWDED:
		break; /* it has woken the collector, which now sees that for itself */
	case RING_NEW_THREADS:
		collector->new_threads = true;
		break;
	}
	return 0;
}

static int drain(struct collector *collector, struct error *err)
{
	uint32_t set = collector->programs->control->active_set;
	struct set_totals totals;

	if (programs_drain(collector->programs, ledger_add, &collector->ledger, &totals, err) < 0)
		return err->code;
	ring_buffer__consume(collector->ring);
	ledger_add_totals(&collector->ledger, set, &totals);
	return 0;
}

/* Empties the ring, and the active map if that is filling up. */
static int make_room(void *context, struct error *err)
{
	struct collector *collector = context;
	const volatile struct control *control = collector->programs->control;

	ring_buffer__consume(collector->ring);
	if (control->sets[control->active_set].entries > control->crowded)
		return drain(collector, err);
	return 0;
}

static int sweep(struct collector *collector, int64_t until, struct error *err)
{
	collector->new_threads = false;
	return sweep_in_job(collector->names->jobs, collector->programs,
			    MIN(until, collector->schedule.deadline),
			    (struct pause){ make_room, collector }, err);
}

/* Lets a moment pass, and keeps the ring empty. */
static void linger(struct collector *collector)
{
	usleep(HOLD_INTERVAL / 4 / MICROSECOND);
	ring_buffer__consume(collector->ring);
}

/* For the jobs that BPF has given cause for so far. */
static void wait_for_jobs(struct collector *collector, int64_t deadline)
{
	int64_t began;

	intake_catch_up(collector->intake);
	began = clock_monotonic();
	while (rooms_are_busy(collector->names, began) && clock_monotonic() < deadline)
		linger(collector);
}

/* Returns 1 if it is on its way, and 0 if there was no room for it. */
static int send_message(struct collector *collector, enum message_type type,
			const struct buf *payload, struct error *err)
{
	int code = channel_send(collector->server, type, payload->data, payload->size, err);

	return code == -ENOBUFS ? 0 : code ?: 1;
}

static int send_status(struct collector *collector, struct error *err)
{
	AUTO(buf) struct buf payload = {};
	const struct report report = {
		.programs = collector->programs,
		.events_lost = collector->ledger.deaths_lost,
		.accounts = &collector->ledger.closed,
		.sources = collector->names,
		.warnings = &collector->warnings,
		.ticker = collector->ticker,
		.tasks = collector->tasks,
		.labels = collector->labels,
		.highest_level = collector->programs->control->highest_level,
	};

	if (!collector->ledger.sealed.count)
		collector->programs->control->highest_level = 0;
	report_write(&report, &payload);
	return MIN(send_message(collector, MESSAGE_STATUS, &payload, err), 0);
}

static int send_bucket(struct collector *collector, struct error *err)
{
	struct window span = collector->ledger.sealed.items[0].span;
	AUTO(bucket) struct bucket *bucket =
		bucket_new(span.from, MAX(span.to - span.from, MILLISECOND));
	AUTO(buf) struct buf payload = {};
	int sent;

	bucket->collected = true;
	if (ledger_fill_bucket(&collector->ledger, collector->names,
			       collector->programs->control->period,
			       (struct pause){ make_room, collector }, bucket, err) < 0)
		return err->code;
	bucket_encode(bucket, &payload);
	sent = send_message(collector, MESSAGE_BUCKET, &payload, err);
	if (sent < 0)
		return sent;
	if (!sent)
		log_warning(err, "dropped a bucket, since the server is not keeping up");
	ledger_close(&collector->ledger, sent);
	return 0;
}

static int seal_bucket(struct collector *collector, bool is_last, struct error *err)
{
	schedule_end_by(&collector->schedule, clock_monotonic());
	if (collector->programs->control->hook != HOOK_NONE &&
	    sweep(collector, collector->schedule.deadline, err) < 0)
		return err->code;
	if (programs_sweep_sockets(collector->programs, err) < 0 ||
	    residents_list(collector->programs, (struct pause){ make_room, collector },
			   &collector->ledger.residents, err) < 0)
		return err->code;
	collector->programs->control->epoch++;
	if (drain(collector, err) < 0)
		return err->code;
	intake_catch_up(collector->intake);
	label_sources_end_bucket(collector->labels, &collector->ledger);
	tasks_end_bucket(collector->tasks, &collector->ledger);
	recorder_prepare(collector->recorder);
	ledger_seal(&collector->ledger, collector->names, collector->schedule.open,
		    collector->schedule.deadline, is_last);
	return 0;
}

/* Only with no bucket held back, which could need what this forgets. */
static void forget_unused(struct collector *collector)
{
	rooms_end_bucket(collector->names, schedule_opened(&collector->schedule));
	malloc_trim(0);
}

/* Sends the sealed buckets in order, up to the first that is worth holding back. */
static int release_buckets(struct collector *collector, bool may_hold, struct error *err)
{
	struct ledger *ledger = &collector->ledger;

	may_hold = may_hold && clock_monotonic() < collector->hold_until;
	while (ledger->sealed.count && !(may_hold && ledger_should_wait(ledger, collector->names)))
		if (send_bucket(collector, err) < 0)
			return err->code;
	collector->next_release = clock_monotonic() + HOLD_INTERVAL;
	if (!ledger->sealed.count)
		recorder_name_events(collector->recorder);
	return 0;
}

static int retry_held_buckets(struct collector *collector, struct error *err)
{
	size_t held = collector->ledger.sealed.count;

	if (release_buckets(collector, true, err) < 0 ||
	    (collector->ledger.sealed.count < held && send_status(collector, err) < 0))
		return err->code;
	if (!collector->ledger.sealed.count)
		forget_unused(collector);
	return 0;
}

static int next_bucket(struct collector *collector, struct error *err)
{
	bool holding = collector->ledger.sealed.count;
	struct error trouble;

	if (seal_bucket(collector, false, err) < 0)
		return err->code;
	if (!holding)
		collector->hold_until = clock_monotonic() + LONGEST_HOLD;
	/* A bucket that is released later brings its status then. */
	if (release_buckets(collector, true, err) < 0 ||
	    ((holding || !collector->ledger.sealed.count) && send_status(collector, err) < 0))
		return err->code;
	schedule_advance(&collector->schedule, moment_now());
	tasks_begin_bucket(collector->tasks, &collector->schedule);
	if (!collector->ledger.sealed.count)
		forget_unused(collector);
	if (ticker_refresh(collector->ticker, &trouble) < 0)
		log_warning(&trouble, "%s", "");
	return 0;
}

static int send_capture_failure(struct collector *collector, int64_t id, const struct error *reason,
				struct error *err)
{
	AUTO(buf) struct buf payload = {};

	buf_add_varint(&payload, id);
	buf_add_string(&payload, reason->message);
	buf_add_string(&payload, reason->hint);
	return MIN(send_message(collector, MESSAGE_CAPTURE_FAILED, &payload, err), 0);
}

static int start_capture(struct collector *collector, struct cursor payload, struct error *err)
{
	struct capture_order order;
	struct error reason;

	cursor_read(&payload, &order, sizeof(order));
	if (recorder_start(collector->recorder, &order, &reason) < 0)
		return send_capture_failure(collector, order.id, &reason, err);
	if (sweep(collector, clock_monotonic(), err) < 0)
		return err->code;
	if (recorder_confirm(collector->recorder, &reason) < 0)
		return send_capture_failure(collector, order.id, &reason, err);
	return 0;
}

static int finish_capture(struct collector *collector, struct error *err)
{
	int64_t until = MIN(recorder_deadline(collector->recorder), clock_monotonic());
	AUTO(capture) struct capture *capture = NULL;
	AUTO(buf) struct buf payload = {};
	struct error reason;
	int64_t id, deadline;

	if (sweep(collector, until, err) < 0)
		return err->code;
	deadline = clock_monotonic() + CAPTURE_NAMES_TIMEOUT;
	wait_for_jobs(collector, deadline);
	recorder_prepare(collector->recorder);
	wait_for_jobs(collector, deadline);
	capture = recorder_finish(collector->recorder, until, &id);
	buf_add_varint(&payload, id);
	capture_encode(capture, &payload);
	if (send_message(collector, MESSAGE_CAPTURE, &payload, &reason) > 0)
		return 0;
	error_advise(&reason, "capture for a shorter time, or at a lower frequency");
	return send_capture_failure(collector, id, &reason, err);
}

static void announce_release(struct collector *collector, struct cursor payload)
{
	const char *service = cursor_string(&payload);
	const char *version = cursor_string(&payload);
	int64_t since = cursor_zigzag(&payload);
	HOLD(jobs_lock(collector->names->jobs));

	if (!payload.failed)
		process_table_announce(collector->names->processes, service, version, since);
}

static int obey_server(struct collector *collector, struct error *err)
{
	struct message message;
	int code;

	while ((code = channel_receive(collector->server, &message, err)) > 0) {
		if (message.type == MESSAGE_RELEASE)
			announce_release(collector, message.payload);
		else if (message.type == MESSAGE_START_CAPTURE &&
			 start_capture(collector, message.payload, err) < 0)
			return err->code;
	}
	return code;
}

static int64_t next_deadline(const struct collector *collector)
{
	int64_t end = MIN(collector->schedule.deadline, recorder_deadline(collector->recorder));
	int64_t release = collector->ledger.sealed.count ? collector->next_release : INT64_MAX;
	int64_t adoption = collector->new_threads ? collector->next_adoption : INT64_MAX;
	int64_t check = collector->options->cgroups.count ? collector->next_scope_check : INT64_MAX;
	int64_t look =
		MIN(tasks_deadline(collector->tasks), label_sources_deadline(collector->labels));

	return MIN(MIN(MIN(end, release), MIN(adoption, check)), look);
}

/* Does the one thing that is due first, so that a capture's end and a bucket's keep their order. */
static int do_what_is_due(struct collector *collector, struct error *err)
{
	int64_t deadline = next_deadline(collector);
	int64_t now = clock_monotonic();

	if (deadline > now)
		return 0;
	if (deadline == collector->schedule.deadline)
		return next_bucket(collector, err);
	if (deadline == tasks_deadline(collector->tasks)) {
		tasks_run(collector->tasks);
		return 0;
	}
	if (deadline == label_sources_deadline(collector->labels)) {
		label_sources_run(collector->labels);
		return 0;
	}
	if (deadline == recorder_deadline(collector->recorder))
		return finish_capture(collector, err);
	if (collector->ledger.sealed.count && deadline == collector->next_release)
		return retry_held_buckets(collector, err);
	if (collector->options->cgroups.count && deadline == collector->next_scope_check) {
		collector->next_scope_check = now + SCOPE_INTERVAL;
		if (!scope_follow_cgroups(collector->options, collector->programs->scope_cgroups))
			return 0;
	}
	collector->next_adoption = now + ADOPTION_INTERVAL;
	return sweep(collector, now, err);
}

static bool may_wait_to_stop(struct collector *collector, int64_t began)
{
	AUTO_FREE stall_vec stalls = {};
	HOLD(jobs_lock(collector->names->jobs));

	jobs_list_stalls(collector->names->jobs, &stalls);
	return clock_monotonic() - began <
	       (stalls.count ? STALLED_STOP_TIMEOUT : LAST_NAMES_TIMEOUT);
}

static int stop(struct collector *collector, struct error *err)
{
	int64_t began = clock_monotonic();

	while (recorder_deadline(collector->recorder) != INT64_MAX)
		if (finish_capture(collector, err) < 0)
			return err->code;
	if (collector->schedule.deadline <= clock_monotonic() && next_bucket(collector, err) < 0)
		return err->code;
	if (seal_bucket(collector, true, err) < 0)
		return err->code;
	collector->hold_until = INT64_MAX;
	while (collector->ledger.sealed.count && may_wait_to_stop(collector, began)) {
		if (release_buckets(collector, true, err) < 0)
			return err->code;
		linger(collector);
	}
	if (release_buckets(collector, false, err) < 0 || send_status(collector, err) < 0)
		return err->code;
	return channel_flush(collector->server, FLUSH_TIMEOUT, err);
}

static void advance_late_runtimes(struct collector *collector)
{
	if (!late_runtimes_advance(collector->late, &collector->warnings))
		return;
	ticker_set_program(collector->ticker, collector->programs->tick_program);
	recorder_renew_tickers(collector->recorder);
}

/* Returns 1 once a signal has asked it to stop. */
static int step(struct collector *collector, struct error *err)
{
	/* Not within MAX(), which would read the clock twice, and might then give less than 0. */
	int64_t left = next_deadline(collector) - clock_monotonic();
	struct timespec timeout = to_timespec(MAX(left, 0));
	short server_events = POLLIN | (channel_has_queued(collector->server) ? POLLOUT : 0);
	enum { SIGNALS, SERVER, RING, HELPER, LATE };
	struct pollfd watched[] = {
		[SIGNALS] = { collector->signals, POLLIN },
		[SERVER] = { channel_fd(collector->server), server_events },
		[RING] = { ring_buffer__epoll_fd(collector->ring), POLLIN },
		[HELPER] = { workers_lifeline(collector->names->workers), 0 },
		[LATE] = { late_runtimes_fd(collector->late), POLLIN },
	};

	if (ppoll(watched, ARRAY_SIZE(watched), &timeout, NULL) < 0 && errno != EINTR)
		return error_errno(err, "cannot wait for events");
	if (make_room(collector, err) < 0 || do_what_is_due(collector, err) < 0)
		return err->code;
	if (watched[SIGNALS].revents)
		return 1;
	if (watched[LATE].revents)
		advance_late_runtimes(collector);
	if (watched[HELPER].revents)
		return stop(collector, err) ?:
			       error_set(err, -ECHILD, "the helper that starts workers died");
	if (!watched[SERVER].revents)
		return 0;
	return obey_server(collector, err) ?: channel_flush(collector->server, 0, err);
}

/* Each CPU takes two descriptors, and two more in each capture. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static int watch_signals(struct collector *collector, struct error *err)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	collector->signals = signalfd(-1, &signals, SFD_CLOEXEC);
	return collector->signals < 0 ? error_errno(err, "cannot watch for signals") : 0;
}

static int assemble(struct collector *collector, struct error *err)
{
	struct name_sources *names = collector->names;
	struct programs *programs;

	if (workers_new(&names->workers, err) < 0 || watch_signals(collector, err) < 0 ||
	    programs_load(collector->options, &collector->programs, err) < 0)
		return err->code;
	programs = collector->programs;
	if (late_runtimes_new(programs, collector->options, &collector->late, err) < 0 ||
	    rooms_open(names, collector->options, programs, err) < 0 ||
	    intake_new(names, bpf_object__find_map_fd_by_name(programs->object, "unwind_records"),
		       &collector->intake, err) < 0)
		return err->code;
	names->tables.late_runtime_met = late_runtimes_fd(collector->late);
	if (!collector->options->no_offcpu)
		collector->tasks = tasks_new(names, &collector->options->sample_labels);
	if (collector->options->sample_labels.count)
		collector->labels = label_sources_new(
			names, &collector->options->sample_labels,
			bpf_object__find_map_fd_by_name(programs->object, "label_sources"));
	collector->recorder = recorder_new(programs, names);
	collector->ring = ring_buffer__new(programs->records, take_record, collector, NULL);
	if (!collector->ring || ring_buffer__add(collector->ring, programs->times, time_log_add,
						 &collector->ledger.times) < 0)
		return error_errno(err, "cannot map the ring buffers");
	return 0;
}

/* An interpreter's frames cannot be taken until its file has been read, so that comes first. */
static int read_running_programs(struct collector *collector, struct error *err)
{
	int64_t patience =
		collector->options->pids.count ? LAST_NAMES_TIMEOUT : FIRST_NAMES_TIMEOUT;

	if (programs_begin_listing(collector->programs, err) < 0 || sweep(collector, 0, err) < 0)
		return err->code;
	wait_for_jobs(collector, clock_monotonic() + patience);
	late_runtimes_await(collector->late, &collector->warnings);
	return 0;
}

static int start(struct collector *collector, struct error *err)
{
	struct programs *programs = collector->programs;

	if (sandbox_enter(err) < 0)
		return err->code;
	intake_start(collector->intake);
	if (read_running_programs(collector, err) < 0 || programs_attach(programs, err) < 0 ||
	    ticker_new(programs->tick_program, programs->control->period, 0, &collector->ticker,
		       err) < 0)
		return err->code;
	collector->schedule = schedule_start(collector->options->bucket, moment_now());
	tasks_begin_bucket(collector->tasks, &collector->schedule);
	if (sweep(collector, schedule_opened(&collector->schedule), err) < 0)
		return err->code;
	wait_for_jobs(collector, clock_monotonic() + FIRST_NAMES_TIMEOUT);
	malloc_trim(0); /* loading took megabytes for the kernel's BTF */

	if (programs->control->pid_level)
		log_info("running in a PID namespace, so only its processes are profiled");
	/* The first bucket may be due already, and needs the releases that were announced. */
	if (obey_server(collector, err) < 0 || send_status(collector, err) < 0)
		return err->code;
	return channel_send(collector->server, MESSAGE_READY, NULL, 0, err);
}

int collector_run(const struct collector_options *options, struct channel *server,
		  struct error *err)
{
	static struct name_sources names;
	AUTO(collector) struct collector collector = { options, server, .names = &names,
						       .signals = -1 };
	int code;

	raise_file_limit();
	mallopt(M_ARENA_MAX, 2); /* or each job's thread would keep a heap */
	if (assemble(&collector, err) < 0)
		return err->code;
	if (!collector.programs->socket_hook && !options->no_offcpu && !options->no_remote)
		vec_push(&collector.warnings, "this kernel has no hooks on sockets, so calls to "
					      "peers and requests are not counted");
	preflight_log_warnings(&collector.warnings);
	if (start(&collector, err) < 0)
		return err->code;
	while (!(code = step(&collector, err)))
		;
	return code < 0 ? code : stop(&collector, err);
}
