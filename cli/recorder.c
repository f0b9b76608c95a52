#include "recorder.h"

#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/text.h"
#include "terminal.h"

struct recorder {
	char *folder, *store;
	pid_t daemon; /* 0 once it has been waited for */
	FILE *log;
	char *last_line;
};

/* The one beside this program, so that a build in place and an installed copy never mix. */
static char *find_daemon(void)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	AUTO_FREE char *sibling = xasprintf("%s/smolderd", self ? dirname(self) : "");

	return access(sibling, X_OK) == 0 ? MOVE(sibling) : xstrdup("smolderd");
}

static _Noreturn void become_daemon(char *const *argv, int log_fd)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	/* Away from the terminal, so that Ctrl-C stops the command but not its recording. */
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	unsetenv("NOTIFY_SOCKET");
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	dup2(log_fd, STDERR_FILENO);
	execvp(argv[0], argv);
	dprintf(log_fd, "cannot run %s: %m; install it beside smolder\n", argv[0]);
	_exit(EXIT_FAILURE);
}

/* Passes the daemon's warnings on. False once it has closed its log. */
static bool read_log_line(struct recorder *recorder)
{
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	const char *text;

	if (getline(&line, &capacity, recorder->log) < 0)
		return false;
	line[strcspn(line, "\n")] = '\0';
	text = text_after(line, "smolderd: ") ?: line;
	if (text_after(text, "warning: "))
		print_note("%s", text);
	free(recorder->last_line);
	recorder->last_line = xstrdup(text);
	return true;
}

static int await_exit(struct recorder *recorder, struct error *err)
{
	int status = 0;

	while (read_log_line(recorder))
		continue;
	waitpid(recorder->daemon, &status, 0);
	recorder->daemon = 0;
	if (status != 0)
		return error_set(err, -ECHILD, "cannot record: %s",
				 recorder->last_line ?: "smolderd ended without a word");
	return 0;
}

static int launch(struct recorder *recorder, pid_t pid, const char *frequency, bool offcpu,
		  struct error *err)
{
	AUTO_FREE char *program = find_daemon();
	AUTO_FREE char *scope = xasprintf("--pid=%d", pid);
	AUTO_FREE char *rate = xasprintf("--frequency=%s", frequency);
	AUTO_FREE char *db = xasprintf("--db=%s", recorder->store);
	char *argv[] = { program,
			 "--config=/dev/null",
			 "--listen=none",
			 "--bucket=2s",
			 "--preload-runtimes",
			 db,
			 scope,
			 rate,
			 offcpu ? "--no-remote" : "--no-offcpu",
			 NULL };
	int log_pipe[2];
	pid_t daemon;

	if (pipe2(log_pipe, O_CLOEXEC) < 0)
		return error_errno(err, "cannot make a pipe");
	daemon = fork();
	if (daemon == 0)
		become_daemon(argv, log_pipe[1]);
	close(log_pipe[1]);
	recorder->log = fdopen(log_pipe[0], "r");
	if (daemon < 0 || !recorder->log)
		return error_errno(err, "cannot start smolderd");
	recorder->daemon = daemon;
	return 0;
}

int recorder_start(pid_t pid, const char *frequency, bool offcpu, struct recorder **ret,
		   struct error *err)
{
	AUTO(recorder) struct recorder *recorder = xcalloc(1, sizeof(*recorder));
	AUTO_FREE char *folder = xasprintf("%s/smolder-XXXXXX", getenv("TMPDIR") ?: "/tmp");

	if (!mkdtemp(folder))
		return error_errno(err, "cannot make the folder %s", folder);
	recorder->store = xasprintf("%s/record.db", folder);
	recorder->folder = MOVE(folder);
	if (launch(recorder, pid, frequency, offcpu, err) < 0)
		return error_code(err->code);
	while (read_log_line(recorder)) {
		if (strstr(recorder->last_line, " sampling at ")) {
			*ret = MOVE(recorder);
			return 0;
		}
	}
	if (await_exit(recorder, err) < 0)
		return -ECHILD;
	return error_set(err, -ECHILD, "cannot record: smolderd ended before it sampled");
}

int recorder_stop(struct recorder *recorder, const char **store_path, struct error *err)
{
	kill(recorder->daemon, SIGTERM);
	*store_path = recorder->store;
	return await_exit(recorder, err);
}

static int remove_entry(const char *path, UNUSED const struct stat *st, UNUSED int type,
			UNUSED struct FTW *where)
{
	return remove(path);
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	if (recorder->daemon) {
		kill(recorder->daemon, SIGTERM);
		waitpid(recorder->daemon, NULL, 0);
	}
	if (recorder->log)
		fclose(recorder->log);
	if (recorder->folder)
		nftw(recorder->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	free(recorder->last_line);
	free(recorder->folder);
	free(recorder->store);
	free(recorder);
}
