#include "base/vec.h"

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	*capacity = MAX(MAX(wanted, 4), *capacity + *capacity / 2);
	return xreallocarray(items, *capacity, item_size);
}
