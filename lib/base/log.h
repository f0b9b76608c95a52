/* One line for each event, on standard error. Only top-level code logs; the rest returns errors.
 * Each call site may log LOG_BURST lines a minute; its next line counts those that were held back.
 */
#pragma once

#include "base/error.h"

#define LOG_BURST 10

/* The values are syslog's priorities. */
enum log_level { LEVEL_ERROR = 3, LEVEL_WARNING = 4, LEVEL_INFO = 6, LEVEL_DEBUG = 7 };

struct log_site {
	int64_t minute_start;
	unsigned int written, suppressed;
};

/* Call before any thread starts. Lines less urgent than `level` are dropped. */
void log_setup(const char *program, enum log_level level);

/* `err` may be NULL; otherwise its message and hint end the line. */
PRINTF(4, 5)
void log_write(struct log_site *site, enum log_level level, const struct error *err,
	       const char *format, ...);

#define log_at(level, err, ...)                             \
	({                                                  \
		static struct log_site site_;               \
		log_write(&site_, level, err, __VA_ARGS__); \
	})

#define log_error(err, ...)   log_at(LEVEL_ERROR, err, __VA_ARGS__)
#define log_warning(err, ...) log_at(LEVEL_WARNING, err, __VA_ARGS__)
#define log_info(...)	      log_at(LEVEL_INFO, NULL, __VA_ARGS__)
#define log_debug(...)	      log_at(LEVEL_DEBUG, NULL, __VA_ARGS__)
