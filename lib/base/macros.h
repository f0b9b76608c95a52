/* Small language helpers that every file uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)

#define KIB(n) ((uint64_t)(n) << 10)
#define MIB(n) ((uint64_t)(n) << 20)
#define GIB(n) ((uint64_t)(n) << 30)

#define MUST_CHECK	    __attribute__((warn_unused_result))
#define UNUSED		    __attribute__((unused))
#define PRINTF(format_, at) __attribute__((format(printf, format_, at)))

/* DEFINE_AUTO(foo, foo_free) lets `AUTO(foo) struct foo *f` free itself at the end of its scope. */
#define DEFINE_AUTO(name, destroy)                         \
	static inline void name##_auto(struct name **slot) \
	{                                                  \
		destroy(*slot);                            \
	}

/* The same for a struct held by value: `AUTO(buf) struct buf b = {}`. */
#define DEFINE_AUTO_VALUE(name, release)                   \
	static inline void name##_auto(struct name *value) \
	{                                                  \
		release(value);                            \
	}

#define AUTO(name) __attribute__((cleanup(name##_auto)))

/* Hands a pointer over, so that its AUTO variable no longer frees it. */
#define MOVE(pointer)                                   \
	({                                              \
		__typeof__(pointer) moved_ = (pointer); \
		(pointer) = NULL;                       \
		moved_;                                 \
	})

#define MOVE_FD(fd)                \
	({                         \
		int moved_ = (fd); \
		(fd) = -1;         \
		moved_;            \
	})

static inline void memory_auto(void *slot)
{
	free(*(void **)slot);
}

static inline void descriptor_auto(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* For a pointer from malloc, or a VEC. */
#define AUTO_FREE  AUTO(memory)
#define AUTO_CLOSE AUTO(descriptor)

/* For qsort: -1, 0 or 1 with no overflow. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
