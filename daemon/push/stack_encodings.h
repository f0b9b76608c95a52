/* The three encodings of stacks that only Pyroscope has, which its early SDKs send. */
#pragma once

#include "base/buf.h"
#include "push/push.h"

/* Appends the stacks as folded text. -EBADMSG names the byte; -E2BIG past PUSH_MAX_INFLATED. */
MUST_CHECK int stacks_to_folded(enum push_encoding encoding, struct cursor in, struct buf *out,
				struct error *err);
