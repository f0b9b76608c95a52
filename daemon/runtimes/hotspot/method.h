/* Names HotSpot's methods and stubs, alike in every run of a program. */
#pragma once

#include "base/buf.h"
#include "runtimes/hotspot/vm.h"

struct hotspot_method {
	struct buf name;  /* com.shop.Cart.total */
	struct buf file;  /* com/shop/Cart.java, or empty */
	struct buf lines; /* for hotspot_line_at() */
	uint32_t line;	  /* of its first statement, or 0 */
	uint32_t twin;	  /* for an overload or a lambda, from its signature; else 0 */
};

void hotspot_method_free(struct hotspot_method *method);
DEFINE_AUTO_VALUE(hotspot_method, hotspot_method_free);

/* Fills in the zeroed `out` for the Method at an address, and returns its mark. Returns 0 if
 * there is none there. */
uint64_t hotspot_name_method(struct hotspot_vm *vm, uint64_t method, struct hotspot_method *out);

/* The mark alone, with the place of the bytecode at an address, which may be 0. */
uint64_t hotspot_mark_method(struct hotspot_vm *vm, uint64_t method, uint64_t bytecode);

/* Adds `[vtable chunks]` for a blob's name at an address. Returns false if there is none there. */
bool hotspot_name_stub(struct hotspot_vm *vm, uint64_t name, struct buf *out);
