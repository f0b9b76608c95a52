/* A radix sort, which passes over only the bytes in which the addresses differ. */
#include "binary/address_sort.h"

struct sort_key {
	uint64_t address;
	size_t index;
};

static uint64_t address_at(const char *items, size_t index, size_t size)
{
	uint64_t address;

	memcpy(&address, items + index * size, sizeof(address));
	return address;
}

static void sort_by_byte(const struct sort_key *from, struct sort_key *to, size_t count,
			 unsigned int shift)
{
	size_t places[256] = {};

	for (size_t i = 0; i < count; i++)
		places[(uint8_t)(from[i].address >> shift)]++;
	for (size_t byte = 0, next = 0; byte < ARRAY_SIZE(places); byte++) {
		next += places[byte];
		places[byte] = next;
	}
	for (size_t i = count; i-- > 0;)
		to[--places[(uint8_t)(from[i].address >> shift)]] = from[i];
}

static void radix_sort(char *items, size_t count, size_t size, uint64_t differing)
{
	AUTO_FREE struct sort_key *keys = xreallocarray(NULL, count, sizeof(*keys));
	AUTO_FREE void *spare = xreallocarray(NULL, count, MAX(size, sizeof(*keys)));

	for (size_t i = 0; i < count; i++)
		keys[i] = (struct sort_key){ address_at(items, i, size), i };
	for (unsigned int shift = 0; shift < 64; shift += 8) {
		if (!(uint8_t)(differing >> shift))
			continue;
		sort_by_byte(keys, spare, count, shift);
		memcpy(keys, spare, count * sizeof(*keys));
	}
	memcpy(spare, items, count * size);
	for (size_t i = 0; i < count; i++)
		memcpy(items + i * size, (char *)spare + keys[i].index * size, size);
}

void sort_by_address(void *items, size_t count, size_t size)
{
	uint64_t differing = 0;
	bool in_order = true;

	for (size_t i = 1; i < count; i++) {
		uint64_t before = address_at(items, i - 1, size), here = address_at(items, i, size);

		differing |= before ^ here;
		in_order &= before <= here;
	}
	if (!in_order)
		radix_sort(items, count, size, differing);
}
