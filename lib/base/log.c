#include "base/log.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"

static struct {
	const char *program;
	enum log_level level;
	bool to_journal;
	pthread_mutex_t lock;
} logger = { "smolder", LEVEL_INFO, false, PTHREAD_MUTEX_INITIALIZER };

/* systemd names the stream that it reads as "device:inode". */
static bool stderr_is_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	char ours[48];
	struct stat st;

	if (!stream || fstat(STDERR_FILENO, &st) < 0)
		return false;
	snprintf(ours, sizeof(ours), "%" PRIu64 ":%" PRIu64, st.st_dev, st.st_ino);
	return text_equal(stream, ours);
}

void log_setup(const char *program, enum log_level level)
{
	logger.program = program;
	logger.level = level;
	logger.to_journal = stderr_is_journal();
}

static bool admit(struct log_site *site, unsigned int *suppressed)
{
	int64_t now = clock_monotonic();
	bool admitted;

	pthread_mutex_lock(&logger.lock);
	if (now - site->minute_start >= MINUTE) {
		site->minute_start = now;
		site->written = 0;
	}
	admitted = site->written < LOG_BURST;
	site->written += admitted;
	*suppressed = site->suppressed;
	site->suppressed = admitted ? 0 : site->suppressed + 1;
	pthread_mutex_unlock(&logger.lock);
	return admitted;
}

void log_write(struct log_site *site, enum log_level level, const struct error *err,
	       const char *format, ...)
{
	AUTO(buf) struct buf line = {};
	unsigned int suppressed = 0;
	char text[2048];
	va_list args;

	if (level > logger.level || (level != LEVEL_DEBUG && !admit(site, &suppressed)))
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	if (logger.to_journal)
		buf_printf(&line, "<%d>", level);
	else
		buf_printf(&line, "%s: %s", logger.program,
			   level == LEVEL_WARNING ? "warning: " : "");
	text_add_printable(&line, text);
	if (err) {
		buf_add_text(&line, *text ? ": " : "");
		text_add_printable(&line, err->message);
		buf_add_text(&line, *err->hint ? "; " : "");
		text_add_printable(&line, err->hint);
	}
	if (suppressed)
		buf_printf(&line, " (and %u more like it)", suppressed);
	buf_add_char(&line, '\n');
	fwrite(line.data, 1, line.size, stderr);
}
