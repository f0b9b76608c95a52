/* Allocations that abort on failure. One that is sized by input must first pass a budget. */
#pragma once

#include "base/macros.h"

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

ALLOCATES void *xmalloc(size_t size);
ALLOCATES void *xcalloc(size_t count, size_t size);
ALLOCATES void *xreallocarray(void *old, size_t count, size_t size);
ALLOCATES char *xstrdup(const char *text);
ALLOCATES char *xstrndup(const char *text, size_t length);
ALLOCATES PRINTF(1, 2) char *xasprintf(const char *format, ...);
