#include "base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/units.h"

#define GZIP_WINDOW (MAX_WBITS + 16) /* zlib's way to ask for gzip's wrapper */
#define STEP	    KIB(256)

/* zlib counts in 32 bits, so both sides go to it a step at a time. */
static int run_step(z_stream *stream, int (*run)(z_stream *, int), const uint8_t *end,
		    int last_flush, struct buf *out)
{
	size_t left = end - stream->next_in;
	int status;

	stream->avail_in = MIN(left, STEP);
	stream->next_out = (uint8_t *)buf_reserve(out, STEP);
	stream->avail_out = STEP;
	status = run(stream, left <= STEP ? last_flush : Z_NO_FLUSH);
	out->size += STEP - stream->avail_out;
	return status;
}

void gzip_compress(const void *data, size_t size, struct buf *out)
{
	z_stream stream = { .next_in = data ?: "" };
	const uint8_t *end = stream.next_in + size;

	/* With these arguments it can only fail for want of memory. */
	if (deflateInit2(&stream, 3, Z_DEFLATED, GZIP_WINDOW, 8, Z_DEFAULT_STRATEGY) != Z_OK)
		abort();
	while (run_step(&stream, deflate, end, Z_FINISH, out) != Z_STREAM_END)
		;
	deflateEnd(&stream);
}

/* Tapes and tar pad a file with zeroes, which gzip(1) also lets pass. */
static bool only_padding(const uint8_t *at, const uint8_t *end)
{
	while (at < end && *at == 0)
		at++;
	return at == end;
}

static int inflate_members(z_stream *stream, size_t size, size_t limit, const struct budget *budget,
			   struct buf *out, struct error *err)
{
	const uint8_t *start = stream->next_in;
	const uint8_t *end = start + size;

	for (;;) {
		int status = run_step(stream, inflate, end, Z_NO_FLUSH, out);

		if (out->size > limit)
			return error_set(err, -E2BIG, "it inflates to more than the limit of %s",
					 format_size(limit).text);
		if (budget_check(budget, out->size, err) < 0)
			return error_code(err->code);
		if (status == Z_STREAM_END && only_padding(stream->next_in, end))
			return 0;
		if (status == Z_STREAM_END)
			inflateReset(stream);
		else if (status == Z_BUF_ERROR)
			return error_set(err, -EBADMSG, "the gzip data is cut short at byte %zu",
					 size);
		else if (status != Z_OK)
			return error_set(err, -EBADMSG, "the gzip data is damaged at byte %td: %s",
					 stream->next_in - start, stream->msg ?: zError(status));
	}
}

int gzip_inflate(const void *data, size_t size, size_t limit, const struct budget *budget,
		 struct buf *out, struct error *err)
{
	z_stream stream = { .next_in = data ?: "" };
	size_t before = out->size;
	int result;

	if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
		return error_set(err, -ENOMEM, "cannot start zlib");
	result = inflate_members(&stream, size, limit, budget, out, err);
	inflateEnd(&stream);
	if (result < 0)
		out->size = before;
	return result;
}
