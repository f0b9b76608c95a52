#include "base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/cursor.h"
#include "base/units.h"

#define GZIP_WINDOW (MAX_WBITS + 16) /* zlib's way to ask for gzip's wrapper */
#define BOMB_RATIO  200
#define MIN_MEMBER  20 /* a header, an empty block and a trailer */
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

static int refuse_size(size_t limit, struct error *err)
{
	return error_set(err, -E2BIG, "it inflates to more than the limit of %s",
			 format_size(limit).text);
}

struct inflation {
	const uint8_t *start, *end;
	size_t limit;
	const struct budget *budget;
	bool dry; /* only counts what comes out */
	bool vetted;
};

/* Filling memory takes far longer than inflating, so a likely bomb is measured first. */
static bool looks_like_bomb(const struct inflation *job, const z_stream *stream, size_t produced)
{
	return !job->vetted && produced > MIB(16) &&
	       produced / BOMB_RATIO > (size_t)(stream->next_in - job->start);
}

/* Returns 1 if it stopped at a likely bomb. */
static int inflate_members(const struct inflation *job, z_stream *stream, struct buf *out,
			   struct error *err)
{
	for (size_t produced = 0;;) {
		size_t before = out->size;
		int status = run_step(stream, inflate, job->end, Z_NO_FLUSH, out);

		produced += out->size - before;
		out->size = job->dry ? before : out->size;
		if (produced > job->limit)
			return refuse_size(job->limit, err);
		if (budget_check(job->budget, produced, err) < 0)
			return error_code(err->code);
		if (status == Z_STREAM_END && only_padding(stream->next_in, job->end))
			return 0;
		if (status == Z_STREAM_END)
			inflateReset(stream);
		else if (status == Z_BUF_ERROR)
			return error_set(err, -EBADMSG, "the gzip data is cut short at byte %td",
					 job->end - job->start);
		else if (status != Z_OK)
			return error_set(err, -EBADMSG, "the gzip data is damaged at byte %td: %s",
					 stream->next_in - job->start,
					 stream->msg ?: zError(status));
		if (looks_like_bomb(job, stream, produced))
			return 1;
	}
}

static int run_inflation(const struct inflation *job, struct buf *out, struct error *err)
{
	z_stream stream = { .next_in = job->start };
	size_t before = out->size;
	int result;

	if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
		return error_set(err, -ENOMEM, "cannot start zlib");
	result = inflate_members(job, &stream, out, err);
	inflateEnd(&stream);
	if (result != 0)
		out->size = before;
	return result;
}

/* RFC 1952: the magic and method, no reserved flag, and known values for XFL and OS. Random bytes
 * pass about once in 10^11. */
static bool is_member_header(const uint8_t *at)
{
	return at[3] < 0x20 && (at[8] == 0 || at[8] == 2 || at[8] == 4) &&
	       (at[9] <= 13 || at[9] == 255);
}

/* Each member ends with its size, modulo 4 GiB. Nothing but the next one's header marks that end.
 */
static uint64_t stated_size(const uint8_t *start, const uint8_t *end)
{
	const uint8_t *at = start;
	uint64_t sum = 0;

	while (end - at >= MIN_MEMBER) {
		struct cursor trailer;

		at += MIN_MEMBER;
		while ((at = memmem(at, end - at, "\x1f\x8b\x08", 3)) && end - at >= MIN_MEMBER &&
		       !is_member_header(at))
			at++;
		if (!at || end - at < MIN_MEMBER)
			at = end;
		trailer = cursor_over(at - sizeof(uint32_t), sizeof(uint32_t));
		sum += cursor_u32(&trailer);
	}
	return sum;
}

int gzip_inflate(const void *data, size_t size, size_t limit, const struct budget *budget,
		 struct buf *out, struct error *err)
{
	struct cursor file = cursor_over(data, size);
	struct inflation job = {
		.start = file.start, .end = file.end, .limit = limit, .budget = budget
	};
	int result = run_inflation(&job, out, err);

	if (result <= 0)
		return result;
	if (stated_size(file.start, file.end) > limit)
		return refuse_size(limit, err);
	job.vetted = job.dry = true;
	result = run_inflation(&job, out, err);
	job.dry = false;
	return result < 0 ? result : run_inflation(&job, out, err);
}
