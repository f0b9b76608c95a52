/* The numbers in HotSpot's tables of scopes and of lines, which are in Pack200's UNSIGNED5. */
#pragma once

#include "base/cursor.h"
#include "runtimes/hotspot/vm.h"

#define HOTSPOT_MAX_CODED 5 /* bytes of a number */

static inline uint32_t hotspot_take_coded(const struct hotspot_vm *vm, struct cursor *bytes)
{
	const uint32_t first_high = 192; /* a byte from here up has another after it */
	const uint32_t high_bits = 6;
	const uint32_t added = vm->version >= 20; /* to each byte, so that none is zero */
	uint32_t value = 0;

	for (int i = 0; i < HOTSPOT_MAX_CODED; i++) {
		uint32_t byte = cursor_u8(bytes);

		value += (byte - added) << high_bits * i;
		if (byte < first_high)
			break;
	}
	return value;
}
