#include "runtimes/hotspot/nmethod.h"

#define MAX_HEADER 1024
#define MAX_HOPS   64

/* A block's header and its nmethod's. */
struct nmethod_header {
	uint64_t nmethod;
	size_t skip;
	uint8_t bytes[MAX_HEADER];
};

static uint64_t get(const struct hotspot_vm *vm, const struct nmethod_header *header,
		    enum hotspot_fact fact, size_t width)
{
	return hotspot_number_in(header->bytes, MAX_HEADER, header->skip + vm->facts[fact], width);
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

static bool read_header(struct hotspot_vm *vm, uint64_t nmethod, struct nmethod_header *ret)
{
	*ret = (struct nmethod_header){ .nmethod = nmethod, .skip = vm->facts[VM_SIZEOF_BLOCK] };

	size_t size = MIN(ret->skip + vm->facts[VM_SIZEOF_NMETHOD], MAX_HEADER);

	return nmethod && hotspot_read(vm, nmethod - ret->skip, ret->bytes, size) &&
	       hotspot_number_in(ret->bytes, size, vm->facts[VM_BLOCK_USED], 1) &&
	       get(vm, ret, VM_BLOB_HEADER_SIZE, 2) == vm->facts[VM_SIZEOF_NMETHOD] &&
	       get(vm, ret, VM_NMETHOD_METHOD, 8);
}

/* No compile id is used twice, and an nmethod is freed or loses its method before its class. */
static bool is_of_frame(const struct hotspot_vm *vm, const struct nmethod_header *header,
			uint64_t head)
{
	return ((get(vm, header, VM_NMETHOD_ID, 4) ^ head >> 32) & HOTSPOT_ID_MASK) == 0;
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

bool hotspot_read_site(struct hotspot_vm *vm, uint64_t head, struct hotspot_site *ret)
{
	uint64_t address = vm->description.code_start + (uint32_t)head;
	struct nmethod_header header;

	if (!read_header(vm, find_blob(vm, address), &header) || !is_of_frame(vm, &header, head))
		return false;

	struct nmethod_tables at = find_tables(vm, &header);
	uint64_t method = get(vm, &header, VM_NMETHOD_METHOD, 8);
	bool in_body = head >> HOTSPOT_KIND_SHIFT == HOTSPOT_COMPILED;
	struct hotspot_scopes *scopes = &ret->scopes;

	ret->nmethod = header.nmethod;
	scopes->count = 0;
	if (in_body && !hotspot_read_scopes(vm, &at, address, scopes))
		return false;
	if (!scopes->count) {
		scopes->since = HOTSPOT_NO_BYTECODE;
		scopes->items[scopes->count++] = (struct hotspot_scope){ method, scopes->since };
	}
	return scopes->items[0].method == method;
}

bool hotspot_site_holds(struct hotspot_vm *vm, uint64_t head, const struct hotspot_site *site)
{
	struct nmethod_header header;

	return read_header(vm, site->nmethod, &header) && is_of_frame(vm, &header, head);
}

uint64_t hotspot_head_at(struct hotspot_vm *vm, uint64_t address)
{
	struct nmethod_header header;

	if (!read_header(vm, find_blob(vm, address), &header))
		return 0;
	return hotspot_head(HOTSPOT_COMPILED,
			    get(vm, &header, VM_NMETHOD_ID, 4) << 32 |
				    (uint32_t)(address - vm->description.code_start));
}

uint32_t hotspot_frame_size(struct hotspot_vm *vm, uint64_t address)
{
	uint64_t blob = find_blob(vm, address);

	return blob ? hotspot_member(vm, blob, VM_BLOB_FRAME_SIZE, 4) : 0;
}
