/* The typed vector. All zeroes is an empty one; AUTO_FREE or vec_free() releases it.
 * Growing moves the items, so hold indexes, not pointers, across a push. */
#pragma once

#include <string.h>

#include "base/alloc.h"

#define VEC(type)                                                     \
	struct {                                                      \
		type *items; /* NOLINT(bugprone-macro-parentheses) */ \
		size_t count, capacity;                               \
	}

ALLOCATES void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

#define vec_item_size(vec) sizeof(__typeof__(*(vec)->items))

#define vec_reserve(vec, wanted)                                                         \
	({                                                                               \
		size_t wanted_ = (wanted);                                               \
		if (!(vec)->items || wanted_ > (vec)->capacity)                          \
			(vec)->items = vec_grow((vec)->items, &(vec)->capacity, wanted_, \
						vec_item_size(vec));                     \
	})

/* Appends a value and gives a pointer to the new item. */
#define vec_push(vec, ...)                                       \
	({                                                       \
		__typeof__(*(vec)->items) pushed_ = __VA_ARGS__; \
		vec_reserve(vec, (vec)->count + 1);              \
		(vec)->items[(vec)->count] = pushed_;            \
		&(vec)->items[(vec)->count++];                   \
	})

/* Sets the count; new items are zeroed. */
#define vec_resize(vec, size)                                                \
	({                                                                   \
		size_t size_ = (size);                                       \
		vec_reserve(vec, size_);                                     \
		if (size_ > (vec)->count)                                    \
			memset((vec)->items + (vec)->count, 0,               \
			       (size_ - (vec)->count) * vec_item_size(vec)); \
		(vec)->count = size_;                                        \
	})

#define vec_last(vec) ((vec)->items[(vec)->count - 1])
#define vec_pop(vec)  ((vec)->items[--(vec)->count])

/* Removes one item, keeping the order of the rest. */
#define vec_remove(vec, index)                                            \
	({                                                                \
		size_t index_ = (index);                                  \
		memmove((vec)->items + index_, (vec)->items + index_ + 1, \
			(--(vec)->count - index_) * vec_item_size(vec));  \
	})

#define vec_sort(vec, compare)                                                          \
	({                                                                              \
		if ((vec)->count > 1)                                                   \
			qsort((vec)->items, (vec)->count, vec_item_size(vec), compare); \
	})

#define vec_for_each(item, vec)                              \
	/* NOLINTNEXTLINE(bugprone-macro-parentheses) */     \
	for (__typeof__(*(vec)->items) *item = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define vec_bytes(vec) ((vec)->capacity * vec_item_size(vec))

#define vec_free(vec) (free((vec)->items), (void)memset(vec, 0, sizeof(*(vec))))
