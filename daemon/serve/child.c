#include "serve/child.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"

#define CHANNEL_MAX_QUEUED MIB(64)
#define EXIT_PATIENCE	   SECOND

/* Once the server has given up its privileges it may not signal the collector. So it holds one end
 * of a pipe, the leash, and the collector has the kernel send it SIGTERM when that end closes.
 * That also covers a server that is killed.
 *
 * The byte that lets the collector start goes through a second pipe, the gate. A write wakes its
 * reader before it raises the signal, so a byte in the leash could be taken for the order to stop.
 */
struct child {
	pid_t pid;
	int gate, leash;
	struct channel *channel;
};

static int watch_leash(int leash, struct error *err)
{
	struct pollfd closed = { .fd = leash, .events = POLLIN };

	if (fcntl(leash, F_SETSIG, SIGTERM) < 0 || fcntl(leash, F_SETOWN, getpid()) < 0 ||
	    fcntl(leash, F_SETFL, O_ASYNC) < 0)
		return error_errno(err, "cannot watch the server's process");
	if (poll(&closed, 1, 0) > 0)
		kill(getpid(), SIGTERM);
	return 0;
}

static int run_collector(const struct collector_options *options, int socket, int gate, int leash)
{
	AUTO(channel) struct channel *server = channel_new(socket, CHANNEL_MAX_QUEUED);
	struct error err = {};
	char go;

	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
		return EXIT_SUCCESS;
	close(gate);
	if (watch_leash(leash, &err) == 0 && collector_run(options, server, &err) == 0)
		return EXIT_SUCCESS;
	log_error(&err, "%s", "");
	return EXIT_FAILURE;
}

/* A stalled mount can keep a process from exiting, and its descriptors open. So it closes the log
 * itself, which someone may be reading to its end. run_collector() has closed the channel. */
static _Noreturn void exit_collector(int status)
{
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	_exit(status);
}

int child_fork(const struct collector_options *options, struct child **ret, struct error *err)
{
	struct child *child;
	int sockets[2];
	int gate[2];
	int leash[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0 ||
	    pipe2(gate, O_CLOEXEC) < 0 || pipe2(leash, O_CLOEXEC) < 0 || (pid = fork()) < 0)
		return error_errno(err, "cannot start the collector's process");
	if (pid == 0) {
		close(sockets[0]);
		close(gate[1]);
		close(leash[1]);
		exit_collector(run_collector(options, sockets[1], gate[0], leash[0]));
	}
	close(sockets[1]);
	close(gate[0]);
	close(leash[0]);
	child = xmalloc(sizeof(*child));
	*child = (struct child){ pid, gate[1], leash[1],
				 channel_new(sockets[0], CHANNEL_MAX_QUEUED) };
	*ret = child;
	return 0;
}

struct channel *child_channel(const struct child *child)
{
	return child->channel;
}

int child_release(struct child *child, struct error *err)
{
	AUTO_CLOSE int gate = MOVE_FD(child->gate);

	if (write(gate, "", 1) != 1)
		return error_errno(err, "cannot start the collector");
	return 0;
}

void child_stop(struct child *child)
{
	if (child->gate >= 0)
		close(MOVE_FD(child->gate));
	if (child->leash >= 0)
		close(MOVE_FD(child->leash));
}

int child_wait(struct child *child, struct error *err)
{
	int64_t deadline = clock_monotonic() + EXIT_PATIENCE;
	struct timespec pause = to_timespec(5 * MILLISECOND);
	int status = 0;

	while (waitpid(child->pid, &status, WNOHANG) == 0) {
		if (clock_monotonic() > deadline) {
			log_info("the collector (pid %d) has finished, and will exit once the "
				 "kernel "
				 "lets it",
				 child->pid);
			return 0;
		}
		nanosleep(&pause, NULL);
	}
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	error_fill(err, -ECHILD, "the collector was killed by SIG%s",
		   sigabbrev_np(WTERMSIG(status)) ?: "RT");
	if (WTERMSIG(status) == SIGKILL)
		return error_hint(err, "if the kernel's log shows that memory ran out, raise the "
				       "limit or lower --symbol-budget and --unwind-budget");
	return err->code;
}

void child_free(struct child *child)
{
	if (!child)
		return;
	child_stop(child);
	channel_free(child->channel);
	free(child);
}
