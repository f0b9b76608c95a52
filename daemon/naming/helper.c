#include "naming/helper.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/units.h"
#include "naming/debuginfod.h"
#include "naming/sandbox.h"

#define WORKER_SECONDS	900
#define BACKGROUND_NICE 5

struct helper {
	pid_t pid;
	int socket, cancelled;
	char *const *urls;
	size_t url_count;
};

/* One datagram, followed by the wanted addresses. It carries the reply's pipe, then the files. */
struct order {
	enum extract_depth depth;
	bool has_file[FILE_ROLES];
	size_t max_bytes;
	struct build_id download;
};

union descriptors {
	struct cmsghdr header;
	char space[CMSG_SPACE((1 + FILE_ROLES) * sizeof(int))];
};

/* Followed by a table, or by an error's message. */
struct reply {
	int32_t code;
	uint32_t size;
};

static int download(const struct helper *helper, struct helper_job *job, struct error *err)
{
	int *files = job->extraction.files;
	struct debug_links links;
	struct error ignored;
	UNUSED int status;

	if (debuginfod_fetch(helper->urls, helper->url_count, &job->download, &files[FILE_DEBUG],
			     err) < 0)
		return error_code(err->code);
	/* Without dwz's file only some inlined functions are lost. */
	file_debug_links(files[FILE_DEBUG], &links);
	if (*links.shared_id.hex)
		status = debuginfod_fetch(helper->urls, helper->url_count, &links.shared_id,
					  &files[FILE_SHARED_DEBUG], &ignored);
	return 0;
}

static int make_table(const struct helper *helper, struct helper_job *job, struct buf *out,
		      struct error *err)
{
	if (job->extraction.depth >= EXTRACT_ALL_DWARF)
		setpriority(PRIO_PROCESS, 0, BACKGROUND_NICE);
	if (sandbox_limit_worker(err) < 0 ||
	    (*job->download.hex && download(helper, job, err) < 0) || sandbox_seal(err) < 0 ||
	    extract_table(&job->extraction, out, err) < 0)
		return error_code(err->code);
	if (out->size > job->max_bytes)
		return error_set(err, -E2BIG, "its names take %s, of %s allowed",
				 format_size(out->size).text, format_size(job->max_bytes).text);
	return 0;
}

static _Noreturn void work(const struct helper *helper, struct helper_job *job, int pipe)
{
	struct buf out = {};
	struct error err = {};
	struct reply reply;
	sigset_t none;

	close(helper->socket);
	close(STDERR_FILENO);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(WORKER_SECONDS);
	reply.code = make_table(helper, job, &out, &err);
	if (reply.code < 0) {
		out.size = 0;
		buf_add_text(&out, err.message);
	}
	reply.size = out.size;
	_exit(write(pipe, &reply, sizeof(reply)) < 0 || buf_write_fd(&out, pipe, &err) < 0);
}

/* Returns false once the collector has gone. */
static bool take_order(const struct helper *helper)
{
	static uint64_t wanted[HELPER_MAX_WANTED];
	struct order order;
	struct iovec parts[] = { { &order, sizeof(order) }, { wanted, sizeof(wanted) } };
	union descriptors control = {};
	struct msghdr message = { .msg_iov = parts,
				  .msg_iovlen = 2,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	ssize_t size = TEMP_FAILURE_RETRY(recvmsg(helper->socket, &message, 0));
	int fds[1 + FILE_ROLES];
	size_t count;

	if (size < (ssize_t)sizeof(order))
		return false;
	count = (MAX(control.header.cmsg_len, CMSG_LEN(0)) - CMSG_LEN(0)) / sizeof(int);
	memcpy(fds, CMSG_DATA(&control.header), count * sizeof(int));
	if (count > 0 && !(message.msg_flags & MSG_CTRUNC) && sandbox_fork_worker() == 0) {
		struct helper_job job = { { .depth = order.depth },
					  order.max_bytes,
					  order.download };

		job.extraction.wanted.items = wanted;
		job.extraction.wanted.count = (size - sizeof(order)) / sizeof(*wanted);
		for (size_t role = 0, next = 1; role < FILE_ROLES; role++)
			job.extraction.files[role] = order.has_file[role] ? fds[next++] : -1;
		work(helper, &job, fds[0]);
	}
	for (size_t i = 0; i < count; i++)
		close(fds[i]);
	return true;
}

/* Its first datagram says whether it could drop its privileges. It ends when the socket closes. */
static _Noreturn void serve(const struct helper *helper)
{
	struct error err = {};
	int status = sandbox_drop_privileges(helper->socket, &err);
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	signal(SIGCHLD, SIG_IGN);
	prctl(PR_SET_NAME, "smolder-symbols");
	if (send(helper->socket, &err, sizeof(err), MSG_NOSIGNAL) > 0 && status == 0)
		while (take_order(helper))
			;
	_exit(0);
}

int helper_start(char *const *debuginfod_urls, size_t count, struct helper **ret, struct error *err)
{
	AUTO(helper) struct helper *helper = xmalloc(sizeof(*helper));
	struct error greeting;
	int pair[2];

	*helper = (struct helper){ -1, -1, eventfd(0, EFD_CLOEXEC), debuginfod_urls, count };
	if (helper->cancelled < 0 ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return error_errno(err, "cannot make the symbol helper's socket");
	helper->pid = fork();
	helper->socket = pair[helper->pid == 0];
	if (helper->pid == 0)
		serve(helper);
	close(pair[1]);
	if (helper->pid < 0)
		return error_errno(err, "cannot start the symbol helper");
	if (TEMP_FAILURE_RETRY(recv(helper->socket, &greeting, sizeof(greeting), 0)) !=
	    sizeof(greeting))
		return error_set(err, -ECHILD, "the symbol helper died as it started");
	if (greeting.code < 0)
		return error_set(err, greeting.code, "the symbol helper %s", greeting.message);
	*ret = MOVE(helper);
	return 0;
}

static int send_order(const struct helper *helper, const struct helper_job *job, int pipe,
		      struct error *err)
{
	const struct extraction *extraction = &job->extraction;
	struct order order = { .depth = extraction->depth,
			       .max_bytes = job->max_bytes,
			       .download = job->download };
	struct iovec parts[] = {
		{ &order, sizeof(order) },
		{ extraction->wanted.items,
		  MIN(extraction->wanted.count, HELPER_MAX_WANTED) * sizeof(uint64_t) },
	};
	union descriptors control = { .header = { .cmsg_level = SOL_SOCKET,
						  .cmsg_type = SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = 2, .msg_control = &control };
	int fds[1 + FILE_ROLES] = { pipe };
	size_t count = 1;

	for (size_t role = 0; role < FILE_ROLES; role++) {
		order.has_file[role] = extraction->files[role] >= 0;
		if (order.has_file[role])
			fds[count++] = extraction->files[role];
	}
	memcpy(CMSG_DATA(&control.header), fds, count * sizeof(int));
	control.header.cmsg_len = CMSG_LEN(count * sizeof(int));
	message.msg_controllen = CMSG_SPACE(count * sizeof(int));
	if (TEMP_FAILURE_RETRY(sendmsg(helper->socket, &message, MSG_NOSIGNAL)) < 0)
		return error_errno(err, "cannot reach the symbol helper");
	return 0;
}

static int receive(const struct helper *helper, int pipe, void *into, size_t size,
		   struct error *err)
{
	struct pollfd watched[] = { { pipe, POLLIN, 0 }, { helper->cancelled, POLLIN, 0 } };

	for (size_t have = 0; have < size;) {
		ssize_t got;

		if (TEMP_FAILURE_RETRY(poll(watched, 2, -1)) < 0 || watched[1].revents)
			return error_set(err, -ECANCELED, "the daemon is stopping");
		got = read(pipe, (char *)into + have, size - have);
		if (got <= 0)
			return error_set(
				err, -ECHILD,
				"the parser crashed, or passed its limit of %s or %d s of CPU",
				format_size(WORKER_MEMORY).text, WORKER_CPU_SECONDS);
		have += got;
	}
	return 0;
}

/* A file may have taken the worker over, so its reply is bounded and checked. */
static int receive_table(const struct helper *helper, int pipe, size_t max_bytes,
			 struct table **ret, struct error *err)
{
	AUTO(buf) struct buf bytes = {};
	struct reply reply;

	if (receive(helper, pipe, &reply, sizeof(reply), err) < 0)
		return error_code(err->code);
	if (reply.size > MAX(max_bytes, sizeof(err->message)))
		return error_set(err, -E2BIG, "the parser's reply is too large");
	if (receive(helper, pipe, buf_reserve(&bytes, reply.size), reply.size, err) < 0)
		return error_code(err->code);
	bytes.size = reply.size;
	if (reply.code < 0)
		return error_set(err, reply.code, "%s", buf_text(&bytes));
	return table_open(&bytes, ret, err);
}

int helper_run(struct helper *helper, const struct helper_job *job, struct table **ret,
	       struct error *err)
{
	AUTO_CLOSE int replies = -1;
	int ends[2], status;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "cannot make a pipe");
	replies = ends[0];
	status = send_order(helper, job, ends[1], err);
	close(ends[1]);
	return status ?: receive_table(helper, replies, job->max_bytes, ret, err);
}

int helper_lifeline(const struct helper *helper)
{
	return helper->socket;
}

void helper_cancel(struct helper *helper)
{
	eventfd_write(helper->cancelled, 1);
}

void helper_free(struct helper *helper)
{
	if (!helper)
		return;
	descriptor_auto(&helper->socket);
	descriptor_auto(&helper->cancelled);
	if (helper->pid > 0)
		waitpid(helper->pid, NULL, 0);
	free(helper);
}
