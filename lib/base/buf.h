/* A growing run of bytes, for text and for binary encodings. All zeroes is an empty one. */
#pragma once

#include <string.h>

#include "base/error.h"

struct buf {
	char *data;
	size_t size, capacity;
};

/* Makes room for `more` bytes and a NUL, and returns where they go. The size does not change. */
__attribute__((returns_nonnull)) char *buf_reserve(struct buf *buf, size_t more);

void buf_add(struct buf *buf, const void *data, size_t size);
void buf_add_char(struct buf *buf, char c);
void buf_add_text(struct buf *buf, const char *text);
PRINTF(2, 3) void buf_printf(struct buf *buf, const char *format, ...);

/* In decimal with no exponent: whole numbers exactly, others to 15 significant digits. */
void buf_add_number(struct buf *buf, double value);

/* The encodings that cursor_varint(), cursor_zigzag() and cursor_blob() read. */
void buf_add_varint(struct buf *buf, uint64_t value);
void buf_add_zigzag(struct buf *buf, int64_t value);
void buf_add_blob(struct buf *buf, const void *data, size_t size);

/* With its NUL, so that cursor_string() can read it in place. NULL is written as "". */
void buf_add_string(struct buf *buf, const char *text);

/* The content as a C string, valid until the next change. */
__attribute__((returns_nonnull)) char *buf_text(struct buf *buf);

/* Hands the content over as a C string that the caller frees, and leaves the buffer empty. */
__attribute__((returns_nonnull)) char *buf_take(struct buf *buf);

/* Append all that is left to read; -E2BIG once the buffer would pass `limit` bytes. */
MUST_CHECK int buf_read_fd(struct buf *buf, int fd, size_t limit, struct error *err);
MUST_CHECK int buf_read_file(struct buf *buf, const char *path, size_t limit, struct error *err);

/* Writes all of the content to a blocking descriptor. */
MUST_CHECK int buf_write_fd(const struct buf *buf, int fd, struct error *err);

void buf_free(struct buf *buf);
DEFINE_AUTO_VALUE(buf, buf_free);
