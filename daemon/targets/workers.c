#include "targets/workers.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/units.h"
#include "targets/deadlines.h"
#include "targets/jobs.h"
#include "targets/proc.h"
#include "targets/worker_process.h"
#include "targets/worker_seal.h"

#define MAX_SPARES     4
#define CHECK_EVERY_MS (STALL_AFTER / 5 / MILLISECOND)

struct worker {
	int socket;
	int leash; /* closing it kills the worker */
	pid_t pid; /* 0 until it has said */
	uint64_t owner;
};

struct worker_pool {
	pid_t helper;
	int socket;
	VEC(struct worker) spares; /* oldest first */
};

/* One order on its way. */
struct worker_call {
	const struct work_order *order;
	struct worker worker;
	dev_t mount; /* of its files, if they share one */
	int64_t began, last_ran, cpu_time;
	bool replied;
	char asked[PATH_MAX];
};

int workers_new(struct worker_pool **ret, struct error *err)
{
	struct worker_pool *pool;
	struct error greeting;
	int pair[2], code = 0;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return error_errno(err, "cannot make the helper's socket");
	pool = xmalloc(sizeof(*pool));
	*pool = (struct worker_pool){ .helper = fork(), .socket = pair[0] };
	if (pool->helper == 0)
		helper_serve(pair[1]);
	if (pool->helper < 0)
		code = error_errno(err, "cannot start the helper");
	close(pair[1]);
	if (!code && TEMP_FAILURE_RETRY(recv(pool->socket, &greeting, sizeof(greeting), 0)) !=
			     sizeof(greeting))
		code = error_set(err, -ECHILD, "the helper died as it started");
	if (!code && greeting.code < 0)
		code = error_set(err, greeting.code, "the helper %s", greeting.message);
	if (code < 0)
		workers_free(pool);
	else
		*ret = pool;
	return code;
}

static void end_worker(const struct worker *worker)
{
	descriptor_auto(&worker->leash);
	descriptor_auto(&worker->socket);
}

static int start_worker(const struct worker_pool *pool, struct worker *worker, struct error *err)
{
	int pair[2] = { -1, -1 }, leash[2] = { -1, -1 }, code = 0;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0 ||
	    pipe2(leash, O_CLOEXEC) < 0 ||
	    !send_with_files(pool->socket, "", 1, (int[]){ pair[1], leash[0] }, 2))
		code = error_errno(err, "cannot start a worker");
	descriptor_auto(&pair[1]);
	descriptor_auto(&leash[0]);
	worker->socket = pair[0];
	worker->leash = leash[1];
	return code;
}

/* A worker makes progress if it uses a CPU, or waits for one. Otherwise it has been stopped, is
 * deadlocked, or waits for its files. */
static void check_progress(struct worker_call *call)
{
	pid_t pid = call->worker.pid;
	int64_t cpu_time = 0;
	clockid_t clock;
	char state;

	if (!pid) {
		job_await_mount(0); /* the helper may lack a CPU */
		return;
	}
	state = proc_own_thread_state(pid);
	if (clock_getcpuclockid(pid, &clock) == 0)
		cpu_time = clock_read(clock);
	if (state == 'R' || cpu_time != call->cpu_time || call->order->download) {
		call->last_ran = clock_monotonic();
		call->cpu_time = cpu_time;
		job_await_mount(0);
	} else if (state == 'D' || (state == 'S' && proc_own_system_call(pid) != SYS_futex)) {
		job_current()->mount = call->mount;
	}
}

static int refuse_slow_parser(struct error *err)
{
	return error_set(err, -ETIME, "its parser took over %d minutes",
			 (int)(WORKER_DEADLINE / MINUTE));
}

static int await_worker(struct worker_call *call, short event, struct error *err)
{
	struct pollfd watched = { call->worker.socket, event, 0 };

	do {
		int64_t now = clock_monotonic();

		if (now - call->began > WORKER_DEADLINE)
			return refuse_slow_parser(err);
		if (poll(&watched, 1, CHECK_EVERY_MS) > 0)
			return 0;
		check_progress(call);
	} while (clock_monotonic() - call->last_ran < WORKER_PATIENCE);
	return error_set(err, -ETIME, "its parser did nothing for %d s",
			 (int)(WORKER_PATIENCE / SECOND));
}

/* Sends with POLLOUT, and receives with POLLIN. */
static int transfer(struct worker_call *call, short event, void *data, size_t size,
		    struct error *err)
{
	int socket = call->worker.socket;

	for (char *at = data, *end = at + size; at < end;) {
		ssize_t done = event == POLLIN ?
				       recv(socket, at, end - at, MSG_DONTWAIT) :
				       send(socket, at, end - at, MSG_DONTWAIT | MSG_NOSIGNAL);

		if (done > 0)
			at += done;
		else if (done == 0 || errno != EAGAIN)
			return error_set(
				err, -ECHILD,
				"its parser crashed, or passed its limit of %s or %d s of CPU",
				format_size(WORKER_MEMORY).text, WORKER_CPU_SECONDS);
		else if (await_worker(call, event, err) < 0)
			return error_code(err->code);
	}
	return 0;
}

static int send_order(struct worker_call *call, struct error *err)
{
	const struct work_order *order = call->order;
	struct order_head head;
	int files[WORKER_FILES];
	size_t count = 0;

	memset(&head, 0, sizeof(head)); /* its padding is sent too */
	head.task = order->task;
	head.download = order->download;
	head.in_background = order->in_background;
	head.request_size = cursor_left(&order->request);
	head.max_reply = order->max_reply;
	for (size_t i = 0; i < WORKER_FILES; i++) {
		dev_t mount = order->files[i] < 0 ? 0 : file_mount(order->files[i]);

		head.has_file[i] = order->files[i] >= 0;
		if (!head.has_file[i])
			continue;
		call->mount = !count || mount == call->mount ? mount : 0;
		files[count++] = order->files[i];
	}
	if (!send_with_files(call->worker.socket, &head, sizeof(head), files, count))
		return error_set(err, -ECHILD, "cannot reach its parser");
	return transfer(call, POLLOUT, (void *)order->request.at, head.request_size, err);
}

/* Gives REPLY_ASKS_FOR_FILE, with the name in the call, if the worker needs that first. */
static int await_reply(struct worker_call *call, struct buf *reply, struct error *err)
{
	struct reply_head head;
	char *body;

	if (transfer(call, POLLIN, &head, sizeof(head), err) < 0)
		return error_code(err->code);
	if (head.code == REPLY_ASKS_FOR_FILE && head.size < sizeof(call->asked)) {
		call->asked[head.size] = '\0';
		return transfer(call, POLLIN, call->asked, head.size, err) ?: REPLY_ASKS_FOR_FILE;
	}
	if (head.size > (head.code < 0 ? sizeof(err->message) : call->order->max_reply))
		return error_set(err, -E2BIG, "its parser's reply is too large");
	body = buf_reserve(reply, head.size);
	if (transfer(call, POLLIN, body, head.size, err) < 0)
		return error_code(err->code);
	call->replied = true;
	if (head.code < 0)
		return error_set(err, head.code, "%.*s", (int)head.size, body);
	reply->size += head.size;
	return 0;
}

static int give_order(const struct worker_pool *pool, struct worker_call *call, struct buf *reply,
		      struct error *err)
{
	struct worker *worker = &call->worker;
	UNLOCKED;

	job_await_mount(0);
	call->began = call->last_ran = clock_monotonic();
	if (!worker->pid && (start_worker(pool, worker, err) < 0 ||
			     transfer(call, POLLIN, &worker->pid, sizeof(worker->pid), err) < 0))
		return error_code(err->code);
	return send_order(call, err) ?: await_reply(call, reply, err);
}

static int give_file(struct worker_call *call, struct buf *reply, struct error *err)
{
	const struct work_order *order = call->order;
	AUTO_JOB_CLOSE int fd =
		order->find_file ? order->find_file(order->context, call->asked) : -1;
	UNLOCKED;

	job_await_mount(0);
	call->last_ran = clock_monotonic();
	if (call->last_ran - call->began > WORKER_DEADLINE)
		return refuse_slow_parser(err);
	if (fd >= 0 && file_mount(fd) != call->mount)
		call->mount = 0;
	if (!send_with_files(call->worker.socket, "", 1, &fd, fd >= 0))
		return error_set(err, -ECHILD, "cannot reach its parser");
	return await_reply(call, reply, err);
}

static int call_worker(struct worker_pool *pool, struct worker_call call, struct buf *reply,
		       struct error *err)
{
	int code = give_order(pool, &call, reply, err);

	while (code == REPLY_ASKS_FOR_FILE)
		code = give_file(&call, reply, err);
	if (!call.replied || call.order->in_background) {
		UNLOCKED;
		end_worker(&call.worker);
		return code;
	}
	if (pool->spares.count == MAX_SPARES) {
		end_worker(pool->spares.items);
		vec_remove(&pool->spares, 0);
	}
	call.worker.owner = call.order->owner;
	vec_push(&pool->spares, call.worker);
	return code;
}

int workers_run(struct worker_pool *pool, const struct work_order *order, struct buf *reply,
		struct error *err)
{
	for (size_t i = pool->spares.count; !order->in_background && i-- > 0;) {
		struct worker_call call = { order, .worker = pool->spares.items[i] };
		int code;

		if (call.worker.owner != order->owner)
			continue;
		vec_remove(&pool->spares, i);
		code = call_worker(pool, call, reply, err);
		/* An earlier file may be to blame for a crash. */
		if (code != -ECHILD)
			return code;
		break;
	}
	return call_worker(pool, (struct worker_call){ .order = order }, reply, err);
}

void workers_end_bucket(struct worker_pool *pool)
{
	while (pool->spares.count)
		end_worker(&vec_pop(&pool->spares));
}

int workers_lifeline(const struct worker_pool *pool)
{
	return pool->socket;
}

void workers_stop(struct worker_pool *pool)
{
	shutdown(pool->socket, SHUT_RDWR);
}

void workers_free(struct worker_pool *pool)
{
	if (!pool)
		return;
	workers_end_bucket(pool);
	vec_free(&pool->spares);
	close(pool->socket);
	if (pool->helper > 0)
		waitpid(pool->helper, NULL, 0);
	free(pool);
}
