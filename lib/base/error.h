/* Errors that carry words. The log, the terminal and the HTTP reply all show the same ones.
 *
 * A function that can fail returns 0 or -errno and fills the caller's `struct error`, which needs
 * no freeing. Each setter returns the code, so a failure is one statement. These codes have a fixed
 * meaning wherever an error reaches a user:
 *
 *   -EINVAL   a bad flag or parameter      -EBADMSG  a malformed file
 *   -ENOENT   no such thing                -E2BIG    input over a stated limit
 *   -ETIME    a deadline passed            -ENOMEM   a memory budget ran out
 *   -EBUSY    in use; try again            -EROFS    this store cannot be written here
 *   -ENOSPC   the disk is full             -ENOTSUP  not available in this mode
 */
#pragma once

#include <errno.h>

#include "base/macros.h"

struct error {
	int code;
	char message[512];
	char hint[384];
};

PRINTF(3, 4) void error_fill(struct error *err, int code, const char *format, ...);
PRINTF(2, 3) void error_prefix(struct error *err, const char *format, ...);
PRINTF(2, 3) void error_advise(struct error *err, const char *format, ...);
void error_append_reason(struct error *err);

/* The setters are macros so that the compiler and the analyser can see that they are negative. */
static inline int error_code(int code)
{
	return code < 0 ? code : -EIO;
}

/* Starts an error with a negative errno `code`, clearing any hint. */
#define error_set(err, code, ...)                    \
	({                                           \
		int code_ = error_code(code);        \
		error_fill(err, code_, __VA_ARGS__); \
		code_;                               \
	})

/* Starts an error from errno: "message: No such file or directory". */
#define error_errno(err, ...)                                                        \
	(error_fill(err, error_code(-errno), __VA_ARGS__), error_append_reason(err), \
	 error_code((err)->code))

/* Puts "context: " before the message, keeping the code and the hint. */
#define error_wrap(err, ...) (error_prefix(err, __VA_ARGS__), error_code((err)->code))

/* Says what to do about it. */
#define error_hint(err, ...) (error_advise(err, __VA_ARGS__), error_code((err)->code))
