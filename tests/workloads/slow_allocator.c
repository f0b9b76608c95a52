/* Preloaded, it plants a slowdown in a program that is not ours to rebuild: each call of
 * malloc_usable_size() is made CALLS times. */
#include <dlfcn.h>
#include <stddef.h>

#ifndef CALLS
#define CALLS 1
#endif

size_t malloc_usable_size(void *block);

size_t malloc_usable_size(void *block)
{
	static size_t (*real)(void *block);
	size_t size = 0;

	if (!real)
		real = dlsym(RTLD_NEXT, "malloc_usable_size");
	for (int i = 0; i < CALLS; i++)
		size = real(block);
	return size;
}
