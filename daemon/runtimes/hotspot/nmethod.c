#include "runtimes/hotspot/nmethod.h"

#include "runtimes/hotspot/coded.h"

#define MAX_HEADER 1024
#define MAX_HOPS   64
#define PC_WINDOW  4096 /* so few bytes of the table are read at once */

/* A block's header and its nmethod's. */
struct nmethod_header {
	uint64_t nmethod;
	size_t skip;
	uint8_t bytes[MAX_HEADER];
};

struct nmethod_tables {
	uint64_t code, pcs, pcs_end, scopes, metadata;
};

static uint64_t number_in(const uint8_t *bytes, size_t size, uint64_t offset, size_t width)
{
	struct cursor cursor = cursor_over(bytes, size);
	uint64_t value = 0;

	cursor_seek(&cursor, offset);
	cursor_read(&cursor, &value, width);
	return value;
}

static uint64_t get(const struct hotspot_vm *vm, const struct nmethod_header *header,
		    enum hotspot_fact fact, size_t width)
{
	return number_in(header->bytes, MAX_HEADER, header->skip + vm->facts[fact], width);
}

/* 0 if the address is in no block. */
static uint64_t find_blob(struct hotspot_vm *vm, uint64_t address)
{
	for (size_t i = 0; i < HOTSPOT_MAX_HEAPS; i++) {
		const struct hotspot_heap *heap = &vm->description.heaps[i];
		uint64_t segment = (address - heap->start) >> heap->segment_bits;

		for (int hop = 0; address - heap->start < heap->size && hop < MAX_HOPS; hop++) {
			uint64_t back = hotspot_number(vm, heap->map + segment, 1);

			if (vm->failed || back == HOTSPOT_FREE_SEGMENT)
				return 0;
			if (!back)
				return heap->start + (segment << heap->segment_bits) +
				       vm->facts[VM_SIZEOF_BLOCK];
			segment -= back;
		}
	}
	return 0;
}

/* No compile id is used twice, and an nmethod is freed or loses its method before its class. */
static bool read_header(struct hotspot_vm *vm, uint64_t nmethod, uint64_t head,
			struct nmethod_header *ret)
{
	*ret = (struct nmethod_header){ .nmethod = nmethod, .skip = vm->facts[VM_SIZEOF_BLOCK] };

	size_t size = MIN(ret->skip + vm->facts[VM_SIZEOF_NMETHOD], MAX_HEADER);

	return nmethod && hotspot_read(vm, nmethod - ret->skip, ret->bytes, size) &&
	       number_in(ret->bytes, size, vm->facts[VM_BLOCK_USED], 1) &&
	       get(vm, ret, VM_BLOB_HEADER_SIZE, 2) == vm->facts[VM_SIZEOF_NMETHOD] &&
	       ((get(vm, ret, VM_NMETHOD_ID, 4) ^ head >> 32) & HOTSPOT_ID_MASK) == 0 &&
	       get(vm, ret, VM_NMETHOD_METHOD, 8);
}

static struct nmethod_tables find_tables(const struct hotspot_vm *vm,
					 const struct nmethod_header *header)
{
	uint64_t start = header->nmethod;
	struct nmethod_tables at = {};

	at.code = hotspot_knows(vm, VM_BLOB_CODE_ADDRESS) ?
			  get(vm, header, VM_BLOB_CODE_ADDRESS, 8) :
			  start + get(vm, header, VM_BLOB_CODE_OFFSET, 4);
	if (!hotspot_knows(vm, VM_NMETHOD_IMMUTABLE)) {
		at.pcs = start + get(vm, header, VM_NMETHOD_PCS, 4);
		at.pcs_end = start + get(vm, header, VM_NMETHOD_DEPENDENCIES, 4);
		at.scopes = get(vm, header, VM_NMETHOD_SCOPES_ADDRESS, 8);
		at.metadata = start + get(vm, header, VM_NMETHOD_METADATA, 4);
		return at;
	}

	uint64_t immutable = get(vm, header, VM_NMETHOD_IMMUTABLE, 8);

	at.pcs = immutable + get(vm, header, VM_NMETHOD_PCS, 4);
	at.pcs_end = at.scopes = immutable + get(vm, header, VM_NMETHOD_SCOPES_OFFSET, 4);
	at.metadata = hotspot_knows(vm, VM_BLOB_MUTABLE) ?
			      get(vm, header, VM_BLOB_MUTABLE, 8) +
				      get(vm, header, VM_BLOB_RELOCATION_SIZE, 4) :
			      start + get(vm, header, VM_BLOB_DATA, 4) +
				      get(vm, header, VM_NMETHOD_METADATA, 2);
	return at;
}

/* Each PcDesc is at the end of the instructions that it describes. Returns 0 for no scope. */
static uint32_t find_scope(struct hotspot_vm *vm, const struct nmethod_tables *at, int64_t offset)
{
	uint64_t step = vm->facts[VM_SIZEOF_PC];
	uint64_t low = 0, high = at->pcs_end > at->pcs ? (at->pcs_end - at->pcs) / step : 0;
	uint8_t window[PC_WINDOW];

	while ((high - low) * step > PC_WINDOW) {
		uint64_t middle = low + (high - low - 1) / 2;

		if ((int32_t)hotspot_member(vm, at->pcs + middle * step, VM_PC_OFFSET, 4) > offset)
			high = middle + 1;
		else
			low = middle + 1;
	}

	size_t size = (high - low) * step;

	if (!size || !hotspot_read(vm, at->pcs + low * step, window, size))
		return 0;
	for (size_t pc = 0; pc < size; pc += step) {
		if ((int32_t)number_in(window, size, pc + vm->facts[VM_PC_OFFSET], 4) > offset)
			return number_in(window, size, pc + vm->facts[VM_PC_SCOPE], 4);
	}
	return 0;
}

/* A scope starts with its caller's offset, and its method's place in the metadata, from 1. */
static bool follow_scopes(struct hotspot_vm *vm, const struct nmethod_tables *at, uint32_t scope,
			  struct hotspot_site *site)
{
	for (site->count = 0; scope && site->count < HOTSPOT_MAX_INLINED; site->count++) {
		uint8_t start[2 * HOTSPOT_MAX_CODED];
		struct cursor bytes = cursor_over(start, sizeof(start));

		hotspot_read(vm, at->scopes + scope, start, sizeof(start));
		scope = hotspot_take_coded(vm, &bytes);

		uint64_t place = hotspot_take_coded(vm, &bytes);

		if (!place || vm->failed)
			return false;
		site->methods[site->count] = hotspot_number(vm, at->metadata + 8 * (place - 1), 8);
	}
	return !scope;
}

bool hotspot_read_site(struct hotspot_vm *vm, uint64_t head, struct hotspot_site *ret)
{
	uint64_t address = vm->description.code_start + (uint32_t)head;
	struct nmethod_header header;

	if (!read_header(vm, find_blob(vm, address), head, &header))
		return false;

	struct nmethod_tables at = find_tables(vm, &header);
	uint64_t method = get(vm, &header, VM_NMETHOD_METHOD, 8);
	bool in_body = head >> HOTSPOT_KIND_SHIFT == HOTSPOT_COMPILED;
	uint32_t scope = in_body ? find_scope(vm, &at, (int64_t)(address - at.code)) : 0;

	ret->nmethod = header.nmethod;
	ret->methods[0] = method;
	ret->count = 1;
	if (scope && !follow_scopes(vm, &at, scope, ret))
		return false;
	return !vm->failed && ret->methods[ret->count - 1] == method;
}

bool hotspot_site_holds(struct hotspot_vm *vm, uint64_t head, const struct hotspot_site *site)
{
	struct nmethod_header header;

	return read_header(vm, site->nmethod, head, &header);
}
