#include "progress.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"

struct progress {
	struct buf what;
	int64_t expected;
	sem_t ended;
	pthread_t thread;
};

static void *show(void *argument)
{
	struct progress *progress = argument;
	int64_t started = clock_monotonic();
	bool shown = false;

	for (;;) {
		struct timespec next = to_timespec(clock_monotonic() + SECOND / 2);

		if (sem_clockwait(&progress->ended, CLOCK_MONOTONIC, &next) == 0)
			break;
		fprintf(stderr, ERASE_LINE "%s… %.0f s", buf_text(&progress->what),
			to_seconds(clock_monotonic() - started));
		if (progress->expected)
			fprintf(stderr, " of %.0f", to_seconds(progress->expected));
		shown = true;
	}
	if (shown)
		fputs(ERASE_LINE, stderr);
	return NULL;
}

struct progress *progress_begin(int64_t expected, const char *format, ...)
{
	struct progress *progress;
	char what[60];
	va_list args;

	if (!isatty(STDERR_FILENO))
		return NULL;
	va_start(args, format);
	vsnprintf(what, sizeof(what), format, args);
	va_end(args);
	progress = xcalloc(1, sizeof(*progress));
	progress->expected = expected;
	text_add_printable(&progress->what, what);
	sem_init(&progress->ended, 0, 0);
	if (pthread_create(&progress->thread, NULL, show, progress) == 0)
		return progress;
	buf_free(&progress->what);
	free(progress);
	return NULL;
}

void progress_end(struct progress *progress)
{
	if (!progress)
		return;
	sem_post(&progress->ended);
	pthread_join(progress->thread, NULL);
	sem_destroy(&progress->ended);
	buf_free(&progress->what);
	free(progress);
}
