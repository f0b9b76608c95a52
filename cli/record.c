/* `record`: holds a command back until a recorder samples it, runs it, and writes its profile. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/text.h"
#include "base/units.h"
#include "flame.h"
#include "recorder.h"
#include "runtime_maps.h"
#include "terminal.h"

#define DEFAULT_FREQUENCY "999"

/* The child's name until it becomes the command, by which its own samples are left out. */
#define HELD_NAME "smolder-held"

/* As shells have them. */
#define EXIT_NOT_RUNNABLE 126
#define EXIT_NOT_FOUND	  127
#define EXIT_SIGNAL_BASE  128

struct recorded_command {
	pid_t pid;
	int gate; /* a byte sent here lets it run; it answers with an errno if it cannot */
};

static volatile sig_atomic_t running_child;

static void pass_signal_on(int number, siginfo_t *info, UNUSED void *context)
{
	/* The terminal has sent its own signals to the child already. */
	if (running_child && info->si_code != SI_KERNEL)
		kill(running_child, number);
}

static void outlive_signals(void)
{
	static const int numbers[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP };
	struct sigaction action = { .sa_sigaction = pass_signal_on,
				    .sa_flags = SA_SIGINFO | SA_RESTART };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaction(numbers[i], &action, NULL);
}

static _Noreturn void wait_then_exec(const struct invocation *invocation, int gate)
{
	size_t count = invocation->arguments.count;
	char **argv = xcalloc(count + 1, sizeof(*argv));
	char go;

	memcpy(argv, invocation->arguments.items, count * sizeof(*argv));
	prctl(PR_SET_NAME, HELD_NAME);
	if (read(gate, &go, 1) == 1) {
		execvp(argv[0], argv);
		send(gate, &errno, sizeof(errno), MSG_NOSIGNAL);
	}
	_exit(EXIT_FAILURE);
}

static int child_hold(const struct invocation *invocation, struct recorded_command *child,
		      struct error *err)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "cannot make a socket pair");
	map_runtimes_of(invocation->arguments.items, invocation->arguments.count);
	child->gate = ends[0];
	child->pid = fork();
	if (child->pid == 0) {
		close(ends[0]);
		wait_then_exec(invocation, ends[1]);
	}
	close(ends[1]);
	return child->pid < 0 ? error_errno(err, "cannot start the command") : 0;
}

/* Gives its exit status, or -errno if it could not be run. */
static int child_run(struct recorded_command *child)
{
	int failure = 0;
	int status = 0;

	running_child = child->pid;
	outlive_signals();
	send(child->gate, "", 1, MSG_NOSIGNAL);
	recv(child->gate, &failure, sizeof(failure), 0);
	waitpid(child->pid, &status, 0);
	running_child = 0;
	child->pid = 0;
	if (failure)
		return -failure;
	return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNAL_BASE + WTERMSIG(status);
}

static void child_free(struct recorded_command *child)
{
	descriptor_auto(&child->gate);
	if (child->pid > 0)
		waitpid(child->pid, NULL, 0);
}
DEFINE_AUTO_VALUE(recorded_command, child_free);

static int write_profile(const struct invocation *invocation, const char *store,
			 const struct output *output, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/profile");
	AUTO(client) struct client client = { .local.whole_run = true };
	struct store_status status;

	if (client_open_store(store, STORE_READ, &client, err) < 0)
		return error_code(err->code);
	store_get_status(client.local.store, &status);
	if (status.newest) {
		call_set(&call, "from", format_time(status.oldest).text);
		call_set(&call, "to", format_time(status.newest + MILLISECOND).text);
	}
	call_set(&call, "match", "{comm!=\"" HELD_NAME "\"}");
	call_set(&call, "title", path_base(invocation->arguments.items[0]));
	/* `diff` may read the file back, so only a plain picture is pruned. */
	if (!text_equal(output->format->name, "svg"))
		call_set(&call, "max_nodes", "1000000");
	return write_selection(&client, invocation, &call, output, err);
}

/* A mistake in a flag should show now, not after the command has run for an hour. */
static int check_flags(const struct invocation *invocation, const struct kind **kind,
		       struct error *err)
{
	AUTO(profile) struct profile *empty = profile_new(UNIT_NANOSECONDS);
	AUTO(call) struct call call = call_new(API_GET, NULL);
	struct api_file file = { .name = "", .profile = empty };
	const char *frequency = flag_value(invocation, "frequency");
	int64_t hertz;

	if (kind_parse_sampled(flag_value(invocation, "kind") ?: "cpu", kind, err) < 0)
		return error_wrap(err, "bad --kind");
	if (frequency && parse_integer(frequency, 1, CAPTURE_MAX_FREQUENCY, &hertz, err) < 0)
		return error_wrap(err, "bad --frequency");
	call_forward_flags(&call, invocation);
	return api_file_profile(&file, &call.request, &call.reply, err);
}

int command_record(const struct invocation *invocation, struct error *err)
{
	AUTO(recorded_command) struct recorded_command child = { .gate = -1 };
	AUTO(recorder) struct recorder *recorder = NULL;
	const char *frequency = flag_value(invocation, "frequency") ?: DEFAULT_FREQUENCY;
	struct output output;
	const char *store;
	const struct kind *kind;
	int status;

	if (check_flags(invocation, &kind, err) < 0 ||
	    choose_output(invocation, "format", "smolder.html", &output, err) < 0 ||
	    child_hold(invocation, &child, err) < 0 ||
	    recorder_start(child.pid, frequency, kind_has_waits(kind), &recorder, err) < 0)
		return error_code(err->code);
	status = child_run(&child);
	if (status < 0) {
		print_note("cannot run %s: %s", invocation->arguments.items[0], strerror(-status));
		return status == -ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE;
	}
	if (recorder_stop(recorder, &store, err) < 0 ||
	    write_profile(invocation, store, &output, err) < 0)
		return error_code(err->code);
	return status;
}
