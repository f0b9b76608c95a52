/* How a programmer would write a frame's name and file. Each replaces `out`, and returns its text.
 */
#pragma once

#include "base/buf.h"
#include "profile/frame.h"

/* Without long template arguments: "std::map<...>::find". */
const char *name_shorten(const char *name, struct buf *out);

/* As its caller has it: "json.dumps" for "dumps (__init__.py)". */
const char *frame_call_name(const struct frame *frame, struct buf *out);

/* As much of its file's path as a checkout should share: "com/shop/Cart.java" for "Cart.java". */
const char *frame_source_path(const struct frame *frame, struct buf *out);

/* With one of its lines, unless that is 0: "render (orders.py:8)". A long name is cut. */
const char *frame_place(const struct frame *frame, uint32_t line, struct buf *out);
