/* smolderd: reads its settings, forks the collector, and goes on as the server. */
#include <malloc.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/version.h"
#include "check.h"
#include "serve/server.h"

static int print_help(void)
{
	AUTO(buf) struct buf help = {};

	options_add_help(&help);
	fputs(buf_text(&help), stdout);
	return EXIT_SUCCESS;
}

/* A closed terminal stops the daemon as SIGTERM does, unless nohup has said otherwise. */
static sigset_t block_stop_signals(void)
{
	struct sigaction hangup = {};
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signals;
}

/* By default glibc gives each thread a heap, and raises its thresholds after the first large block
 * is freed. Both would keep a past query's memory. */
static void tune_allocator(void)
{
	mallopt(M_ARENA_MAX, 2);
	mallopt(M_MMAP_THRESHOLD, MIB(1));
	mallopt(M_TRIM_THRESHOLD, MIB(1));
}

static int run(const struct options *options)
{
	sigset_t stop_signals = block_stop_signals();
	AUTO(child) struct child *child = NULL;
	struct error err = {};

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	umask(umask(0) | 027);
	/* A host that cannot be profiled says so before the server makes a store. */
	if (!options->no_collect && (collector_precheck(&options->collector, &err) < 0 ||
				     child_fork(&options->collector, &child, &err) < 0)) {
		log_error(&err, "%s", "");
		return EXIT_FAILURE;
	}
	tune_allocator();
	return server_run(options, child, &stop_signals);
}

int main(int argc, char **argv)
{
	AUTO(options) struct options options = {};
	struct error err = {};
	int r = options_load(&options, argc, argv, &err);

	log_setup("smolderd", options.verbose ? LEVEL_DEBUG : LEVEL_INFO);
	if (r < 0) {
		log_error(&err, "%s", "");
		return EXIT_USAGE;
	}
	if (options.action == ACTION_HELP)
		return print_help();
	if (options.action == ACTION_VERSION)
		return puts("smolderd " SMOLDER_VERSION) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
	return options.action == ACTION_CHECK ? check_run(&options) : run(&options);
}
