/* Symbols as people read them, and the same from one build to the next. */
#pragma once

#include "base/buf.h"

#define NAME_MAX_LENGTH 1024

/* The length of a symbol without its version (@@GLIBC_2.2.5) and the suffixes that compilers give
 * to parts and copies of a function (.cold, .isra.0, .llvm.123). */
size_t symbol_stem_length(const char *symbol);

/* Replaces the buffer's content with the stem, demangled if it is C++ or Rust: with template
 * arguments, but no parameters and no hash. A longer name is cut, and ends in a hash of the stem.
 * The demanglers are not hardened, so only a worker may call this on untrusted names. */
void demangle(const char *symbol, struct buf *out);
