/* Sorts a file's functions or symbols, of which there may be a million, faster than qsort(). */
#pragma once

#include "base/vec.h"

/* Each item starts with a 64-bit address. Items with equal addresses keep their order. */
void sort_by_address(void *items, size_t count, size_t size);

#define vec_sort_by_address(vec) sort_by_address((vec)->items, (vec)->count, vec_item_size(vec))
