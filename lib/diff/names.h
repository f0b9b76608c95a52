/* Function names without the parts that change from build to build. */
#pragma once

#include "base/buf.h"

/* Replaces `out` with the name less compiler suffixes (.isra.0, .cold, .llvm.123), Rust's hashes,
 * symbol versions, the tag of a BPF program and the address of a JVM lambda. */
void name_normalize(const char *name, struct buf *out);

/* For a function with no name, "libfoo.so.1+0x1a40", replaces `out` with what all those of its
 * module are called together: "libfoo.so+[unnamed]". False for any other name. */
bool name_of_unnamed(const char *name, struct buf *out);
