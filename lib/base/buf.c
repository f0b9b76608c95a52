#include "base/buf.h"

#include <fcntl.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/units.h"
#include "base/vec.h"

char *buf_reserve(struct buf *buf, size_t more)
{
	if (!buf->data || more >= buf->capacity - buf->size)
		buf->data = vec_grow(buf->data, &buf->capacity, MAX(buf->size + more + 1, 64), 1);
	return buf->data + buf->size;
}

void buf_add(struct buf *buf, const void *data, size_t size)
{
	if (size == 0)
		return;
	memcpy(buf_reserve(buf, size), data, size);
	buf->size += size;
}

void buf_add_char(struct buf *buf, char c)
{
	*buf_reserve(buf, 1) = c;
	buf->size++;
}

void buf_add_text(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	size_t room = 128;

	for (;;) {
		va_list args;
		int length;

		va_start(args, format);
		length = vsnprintf(buf_reserve(buf, room), room + 1, format, args);
		va_end(args);
		if (length < 0)
			return;
		if ((size_t)length <= room) {
			buf->size += length;
			return;
		}
		room = length;
	}
}

static void add_whole(struct buf *buf, uint64_t value)
{
	char digits[20];
	size_t at = sizeof(digits);

	do {
		digits[--at] = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	buf_add(buf, digits + at, sizeof(digits) - at);
}

void buf_add_number(struct buf *buf, double value)
{
	int decimals;

	if (value >= 0 && value < 0x1p63 && value == (double)(int64_t)value) {
		add_whole(buf, (uint64_t)value);
		return;
	}
	decimals = isfinite(value) ? 14 - (int)floor(log10(fabs(value))) : 0;
	decimals = CLAMP(decimals, 0, 30);
	buf_printf(buf, "%.*f", decimals, value);
	if (decimals == 0)
		return;
	while (buf->data[buf->size - 1] == '0')
		buf->size--;
	if (buf->data[buf->size - 1] == '.')
		buf->size--;
}

void buf_add_varint(struct buf *buf, uint64_t value)
{
	uint8_t *at = (uint8_t *)buf_reserve(buf, 10);

	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = (uint8_t)value;
	buf->size = (char *)at - buf->data;
}

void buf_add_zigzag(struct buf *buf, int64_t value)
{
	buf_add_varint(buf, ((uint64_t)value << 1) ^ (uint64_t)(value >> 63));
}

void buf_add_blob(struct buf *buf, const void *data, size_t size)
{
	buf_add_varint(buf, size);
	buf_add(buf, data, size);
}

void buf_add_string(struct buf *buf, const char *text)
{
	buf_add_text(buf, text ?: "");
	buf_add_char(buf, '\0');
}

char *buf_text(struct buf *buf)
{
	*buf_reserve(buf, 0) = '\0';
	return buf->data;
}

char *buf_take(struct buf *buf)
{
	char *text = buf_text(buf);

	*buf = (struct buf){};
	return text;
}

static int too_large(size_t limit, struct error *err)
{
	return error_set(err, -E2BIG, "larger than the limit of %s", format_size(limit).text);
}

int buf_read_fd(struct buf *buf, int fd, size_t limit, struct error *err)
{
	struct stat st;

	/* A file's size refuses it at once, or spares the copies of growing. */
	if (fstat(fd, &st) == 0 && S_ISREG(st.st_mode)) {
		if (buf->size + st.st_size > limit)
			return too_large(limit, err);
		buf_reserve(buf, st.st_size + KIB(4));
	}
	for (;;) {
		char *end = buf_reserve(buf, KIB(4));
		ssize_t got = read(fd, end, buf->capacity - buf->size - 1);

		if (got == 0)
			return 0;
		if (got < 0 && errno != EINTR)
			return error_errno(err, "cannot read");
		buf->size += MAX(got, 0);
		if (buf->size > limit)
			return too_large(limit, err);
	}
}

int buf_read_file(struct buf *buf, const char *path, size_t limit, struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return error_errno(err, "cannot open %s", path);
	if (buf_read_fd(buf, fd, limit, err) < 0)
		return error_wrap(err, "%s", path);
	return 0;
}

int buf_write_fd(const struct buf *buf, int fd, struct error *err)
{
	for (size_t done = 0; done < buf->size;) {
		ssize_t wrote = write(fd, buf->data + done, buf->size - done);

		if (wrote < 0 && errno != EINTR)
			return error_errno(err, "cannot write");
		done += MAX(wrote, 0);
	}
	return 0;
}

void buf_free(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){};
}
