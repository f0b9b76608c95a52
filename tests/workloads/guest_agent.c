/* Does in a guest what tests/harness/guest.py asks. Starting a program is slow under emulation, so
 * it starts none but a script's shell.
 *
 * A serial port is too slow for bulk, so standard input and output carry only a line each way. The
 * bytes pass through a raw disk, whose cache the kernel drops each time that it is closed.
 *
 *   run SCRIPT_SIZE INPUT_SIZE   runs the script under `sh -e`
 *   send PORT INPUT_SIZE         sends the input to that loopback port, and reads to the end
 *
 * The reply is STATUS OUTPUT_SIZE ERRORS_SIZE. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "self_timing.h"

#define MAILBOX "/dev/mailbox"
#define SCRIPT	"/run/guest.script"

/* Up to `size` bytes; returns how many. */
static size_t copy(int from, int to, size_t size)
{
	static char block[1 << 20];
	size_t done = 0;

	while (done < size) {
		ssize_t got = read(from, block,
				   size - done < sizeof(block) ? size - done : sizeof(block));

		if (got <= 0 || write(to, block, got) != got)
			break;
		done += got;
	}
	return done;
}

static void save_script(int mailbox, size_t size)
{
	int script;

	/* The background jobs of an earlier script may still be reading theirs. */
	unlink(SCRIPT);
	script = open(SCRIPT, O_WRONLY | O_CREAT, 0600);
	CHECK(copy(mailbox, script, size) == size);
	close(script);
}

static int run_script(const int streams[3])
{
	char *arguments[] = { "sh", "-e", SCRIPT, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	pid_t shell;
	int status;

	/* With no terminal, a script cannot write to the serial port that carries the replies. */
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < 3; i++)
		posix_spawn_file_actions_adddup2(&actions, streams[i], i);
	CHECK(!posix_spawn(&shell, "/bin/sh", &actions, &attributes, arguments, environ));
	posix_spawn_file_actions_destroy(&actions);
	/* As the first process, it also inherits orphans. */
	while (wait(&status) != shell)
		;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static int exchange(size_t port, const int streams[3])
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	int server = socket(AF_INET, SOCK_STREAM, 0);
	int failed = connect(server, (struct sockaddr *)&address, sizeof(address)) < 0;

	if (failed) {
		dprintf(streams[2], "cannot connect: %m\n");
	} else {
		copy(streams[0], server, SIZE_MAX);
		copy(server, streams[1], SIZE_MAX);
	}
	close(server);
	return failed;
}

static void reply(int status, const int streams[3])
{
	int mailbox = open(MAILBOX, O_WRONLY);
	size_t sizes[3];

	for (int i = 1; i < 3; i++) {
		/* Background jobs share the stream's position, so this reads it at its own. */
		char path[32];
		int stream;

		snprintf(path, sizeof(path), "/proc/self/fd/%d", streams[i]);
		stream = open(path, O_RDONLY);
		sizes[i] = copy(stream, mailbox, SIZE_MAX);
		close(stream);
	}
	CHECK(!fsync(mailbox) && !close(mailbox));
	dprintf(STDOUT_FILENO, "%d %zu %zu\n", status, sizes[1], sizes[2]);
}

static void serve(const char *verb, size_t number, size_t input_size)
{
	int is_script = strcmp(verb, "run") == 0;
	int mailbox = open(MAILBOX, O_RDONLY);
	int streams[3];

	for (int i = 0; i < 3; i++)
		streams[i] = memfd_create("stream", MFD_CLOEXEC);
	if (is_script)
		save_script(mailbox, number);
	CHECK(copy(mailbox, streams[0], input_size) == input_size && !close(mailbox));
	lseek(streams[0], 0, SEEK_SET);
	reply(is_script ? run_script(streams) : exchange(number, streams), streams);
	for (int i = 0; i < 3; i++)
		close(streams[i]);
}

/* A handler, since scripts would inherit SIG_IGN. */
static void do_nothing(int signal __attribute__((unused)))
{
}

int main(void)
{
	size_t number, input_size;
	char verb[8];

	signal(SIGPIPE, do_nothing);
	dprintf(STDOUT_FILENO, "ready\n");
	while (scanf("%7s %zu %zu", verb, &number, &input_size) == 3)
		serve(verb, number, input_size);
	return 1;
}
