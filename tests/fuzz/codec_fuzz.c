/* A bucket or a capture that decodes must decode again from its own encoding, to the same bytes. */
#include "formats/format.h"
#include "profile/codec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool recode_bucket(const void *data, size_t size, struct buf *out)
{
	AUTO(bucket) struct bucket *bucket = NULL;
	struct error err;

	if (bucket_decode(data, size, &bucket, &err) < 0)
		return false;
	vec_for_each(row, &bucket->rows)
		vec_for_each(entry, &row->entries)
			if (entry->node >= bucket->stacks->nodes.count)
				abort();
	bucket_encode(bucket, out);
	return true;
}

static bool recode_capture(const void *data, size_t size, struct buf *out)
{
	AUTO(capture) struct capture *capture = NULL;
	struct error err;

	if (capture_decode(data, size, &capture, &err) < 0)
		return false;
	profile_free(capture_to_profile(capture, KIND_WALL));
	capture_encode(capture, out);
	return true;
}

static void check(bool (*recode)(const void *, size_t, struct buf *), const void *data, size_t size)
{
	AUTO(buf) struct buf first = {};
	AUTO(buf) struct buf second = {};

	if (recode(data, size, &first) &&
	    (!recode(first.data, first.size, &second) || first.size != second.size ||
	     memcmp(first.data, second.data, first.size) != 0))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check(recode_bucket, data, size);
	check(recode_capture, data, size);
	return 0;
}
