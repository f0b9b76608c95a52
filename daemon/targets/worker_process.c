#include "targets/worker_process.h"

#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/units.h"
#include "targets/worker_seal.h"

#define BACKGROUND_NICE 5
#define KEPT_HEAP	MIB(4)
#define LEASH_FD	63 /* above all of a worker's other descriptors */

union file_rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(WORKER_FILES * sizeof(int))];
};

bool send_with_files(int socket, const void *data, size_t size, const int *files, size_t count)
{
	union file_rights control = { .header = { .cmsg_len = CMSG_LEN(count * sizeof(int)),
						  .cmsg_level = SOL_SOCKET,
						  .cmsg_type = SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ (void *)data, size },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = count ? CMSG_SPACE(count * sizeof(int)) : 0 };

	memcpy(CMSG_DATA(&control.header), files, count * sizeof(int));
	return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)size;
}

/* Descriptors that did not come are -1. Returns false once the collector has gone. */
static bool receive_with_files(int socket, void *data, size_t size, int files[WORKER_FILES])
{
	union file_rights control = {};
	struct msghdr message = { .msg_iov = &(struct iovec){ data, size },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, 0));
	size_t bytes = MAX(control.header.cmsg_len, CMSG_LEN(0)) - CMSG_LEN(0);

	memset(files, -1, WORKER_FILES * sizeof(int));
	memcpy(files, CMSG_DATA(&control.header), MIN(bytes, WORKER_FILES * sizeof(int)));
	return got == (ssize_t)size;
}

static bool read_all(int socket, char *into, size_t size)
{
	for (ssize_t got; size; size -= got, into += got) {
		got = read(socket, into, size);
		if (got <= 0)
			return false;
	}
	return true;
}

static int collector_socket = -1; /* in a worker */

int worker_ask_for_file(const char *name)
{
	struct reply_head head = { REPLY_ASKS_FOR_FILE, strnlen(name, PATH_MAX) };
	int files[WORKER_FILES];
	char byte;

	if (head.size == PATH_MAX || write(collector_socket, &head, sizeof(head)) != sizeof(head) ||
	    write(collector_socket, name, head.size) != head.size ||
	    !receive_with_files(collector_socket, &byte, sizeof(byte), files))
		return -1;
	return files[0];
}

static int run_task(const struct order_head *order, struct cursor request, int *files, int leash,
		    struct buf *reply, struct error *err)
{
	static bool sealed;

	if (!sealed && order->in_background)
		setpriority(PRIO_PROCESS, 0, BACKGROUND_NICE);
	if (!sealed && ((order->download && order->download(request, files, reply, err) < 0) ||
			seal_worker(leash, err) < 0))
		return error_code(err->code);
	sealed = true;
	if (order->task(request, files, reply, err) < 0)
		return error_code(err->code);
	if (reply->size > order->max_reply)
		return error_set(err, -E2BIG, "the result takes %s, of %s allowed",
				 format_size(reply->size).text, format_size(order->max_reply).text);
	return 0;
}

/* The files are closed before the reply, so that a worker which has replied is free. */
static bool take_order(int socket, int leash)
{
	int received[WORKER_FILES], files[WORKER_FILES];
	AUTO(buf) struct buf reply = {};
	AUTO_FREE char *request = NULL;
	struct order_head order;
	struct reply_head head;
	struct error err = {};

	if (!receive_with_files(socket, &order, sizeof(order), received))
		return false;
	for (size_t i = 0, next = 0; i < WORKER_FILES; i++)
		files[i] = order.has_file[i] ? received[next++] : -1;
	request = xmalloc(order.request_size + 1);
	if (!read_all(socket, request, order.request_size))
		return false;
	head.code = run_task(&order, cursor_over(request, order.request_size), files, leash, &reply,
			     &err);
	for (size_t i = 0; i < WORKER_FILES; i++)
		descriptor_auto(&files[i]);
	if (head.code < 0) {
		reply.size = 0;
		buf_add_text(&reply, err.message);
	}
	head.size = reply.size;
	return write(socket, &head, sizeof(head)) == sizeof(head) &&
	       buf_write_fd(&reply, socket, &err) == 0;
}

/* Fresh pages cost more than the parsing that fills them, so a few are kept for the next order. */
static void serve_orders(int socket, int leash)
{
	const char *start = sbrk(0);

	mallopt(M_MMAP_THRESHOLD, KEPT_HEAP / 2);
	mallopt(M_TRIM_THRESHOLD, KEPT_HEAP);
	while (take_order(socket, leash)) {
		if ((const char *)sbrk(0) > start + 2 * KEPT_HEAP)
			malloc_trim(0);
	}
}

static _Noreturn void work(int socket, int leash)
{
	pid_t pid = getpid();
	struct error ignored;
	sigset_t none;

	collector_socket = socket;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	close(STDERR_FILENO);
	prctl(PR_SET_NAME, "smolder-worker");
	if (seal_limit_worker(leash, &ignored) == 0 &&
	    write(socket, &pid, sizeof(pid)) == sizeof(pid))
		serve_orders(socket, leash);
	_exit(0);
}

_Noreturn void helper_serve(int socket)
{
	struct error err = {};
	int status = seal_drop_privileges(socket, &err);
	int files[WORKER_FILES];
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	signal(SIGCHLD, SIG_IGN);
	prctl(PR_SET_NAME, "smolder-helper");
	if (send(socket, &err, sizeof(err), MSG_NOSIGNAL) < 0 || status < 0)
		_exit(0);
	while (receive_with_files(socket, &byte, sizeof(byte), files)) {
		if (files[1] >= 0 && seal_fork_worker() == 0) {
			close(socket);
			work(files[0], fcntl(files[1], F_DUPFD, LEASH_FD));
		}
		descriptor_auto(&files[0]);
		descriptor_auto(&files[1]);
	}
	_exit(0);
}
