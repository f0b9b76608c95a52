/* Buckets and captures as bytes. Decoding trusts nothing, and fails with -EBADMSG.
 *
 * A bucket's encoding only passes between the daemon's two processes, so it may change freely.
 * A capture's is also stored: it starts with a version, and every version must stay readable. */
#pragma once

#include "profile/bucket.h"
#include "profile/capture.h"

void bucket_encode(const struct bucket *bucket, struct buf *out);
MUST_CHECK int bucket_decode(const void *data, size_t size, struct bucket **ret, struct error *err);

/* A story is stored too, and has a version as a capture does. */
void episode_story_encode(const struct episode_story *story, struct buf *out);

/* `ret` starts as all zeroes, and needs freeing even after a failure. */
MUST_CHECK int episode_story_decode(const struct buf *bytes, struct episode_story *ret,
				    struct error *err);

void capture_encode(const struct capture *capture, struct buf *out);
MUST_CHECK int capture_decode(const void *data, size_t size, struct capture **ret,
			      struct error *err);
