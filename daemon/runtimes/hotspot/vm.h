/* One running HotSpot, and reads of its memory, which is untrusted. */
#pragma once

#include "bpf/runtimes/hotspot/layout.h"
#include "runtimes/runtime.h"

#define HOTSPOT_OLDEST 11
#define HOTSPOT_NEWEST 27 /* that the tests cover */

/* What is taken from the VM's tables: a member's offset, a static's address, or a type's size.
 * tables.c has the VM's own names for them. */
enum hotspot_fact {
	VM_VERSION,
	VM_RELEASE,
	VM_THREAD_COUNT,
	VM_HEAPS,
	VM_INTERPRETER,
	VM_CALL_STUB_RETURN,
	VM_ARRAY_LENGTH,
	VM_ARRAY_DATA,
	VM_HEAP_MEMORY,
	VM_HEAP_MAP,
	VM_HEAP_SEGMENT_BITS,
	VM_SPACE_START,
	VM_SPACE_END,
	VM_QUEUE_BUFFER,
	VM_QUEUE_END,
	VM_CODELET_SIZE,
	VM_BLOCK_USED,
	VM_SIZEOF_BLOCK,
	VM_BLOB_NAME,
	VM_BLOB_SIZE,
	VM_BLOB_HEADER_SIZE,
	VM_BLOB_FRAME_SIZE,
	VM_BLOB_FRAME_COMPLETE,
	VM_SIZEOF_NMETHOD,
	VM_NMETHOD_METHOD,
	VM_NMETHOD_ID,
	VM_NMETHOD_STUBS,
	VM_NMETHOD_ORIGINAL_PC,
	VM_NMETHOD_PCS,
	VM_SIZEOF_PC,
	VM_PC_OFFSET,
	VM_PC_SCOPE,
	VM_METHOD_CONST,
	VM_CONST_POOL,
	VM_CONST_NAME,
	VM_CONST_CODE_SIZE,
	VM_CONST_FLAGS,
	VM_SIZEOF_CONST,
	VM_SIZEOF_POOL,
	VM_POOL_CLASS,
	VM_CLASS_NAME,
	VM_SYMBOL_LENGTH,
	VM_SYMBOL_BODY,

	/* A version has only some of these. */
	VM_FIRST_OPTIONAL,
	VM_SYMBOL_HASH = VM_FIRST_OPTIONAL,
	VM_SYMBOL_HASH_AND_COUNT,
	VM_BLOB_CODE_ADDRESS,
	VM_BLOB_CODE_OFFSET,
	VM_BLOB_DATA,
	VM_BLOB_MUTABLE,
	VM_BLOB_RELOCATION_SIZE,
	VM_NMETHOD_METADATA,
	VM_NMETHOD_DEPENDENCIES,
	VM_NMETHOD_IMMUTABLE,
	VM_NMETHOD_SCOPES_ADDRESS,
	VM_NMETHOD_SCOPES_OFFSET,
	VM_POOL_SOURCE,
	VM_CLASS_SOURCE,
	VM_CLASS_METHODS,
	VM_CONST_NUMBER,
	VM_CONST_SIGNATURE,

	/* Only virtual threads need these. */
	VM_FIRST_OF_HEAP,
	VM_OBJECT_CLASS = VM_FIRST_OF_HEAP,
	VM_OBJECT_BASE,
	VM_OBJECT_SHIFT,
	VM_CLASS_BASE,
	VM_CLASS_SHIFT,
	VM_FLAGS,
	VM_FLAG_COUNT,
	VM_FLAG_NAME,
	VM_FLAG_VALUE,
	VM_SIZEOF_FLAG,
	VM_CLASS_LOADER,
	VM_CLASS_NEXT,
	VM_CLASS_MIRROR,
	VM_CLASS_LAYOUT,
	VM_CLASS_FIELDS,
	VM_CLASS_POOL,
	VM_LOADER_CLASSES,
	VM_FACT_COUNT,
};

static inline bool hotspot_fact_is_static(enum hotspot_fact fact)
{
	return fact <= VM_CALL_STUB_RETURN || (fact >= VM_FIRST_OF_HEAP && fact <= VM_FLAG_COUNT);
}

struct hotspot_vm {
	const struct runtime_process *process;
	uint64_t facts[VM_FACT_COUNT];
	bool known[VM_FACT_COUNT];
	uint32_t version;
	struct hotspot_description description;

	bool failed;	/* by any read since it was cleared */
	uint64_t reads; /* counts them all */
};

static inline bool hotspot_knows(const struct hotspot_vm *vm, enum hotspot_fact fact)
{
	return vm->known[fact];
}

/* A failure gives zeroes, and so does every read after it. */
static inline bool hotspot_read(struct hotspot_vm *vm, uint64_t address, void *into, size_t size)
{
	vm->reads++;
	vm->failed = vm->failed || !runtime_read(vm->process, address, into, size);
	if (vm->failed)
		memset(into, 0, size);
	return !vm->failed;
}

/* An unsigned number of up to eight bytes. */
static inline uint64_t hotspot_number(struct hotspot_vm *vm, uint64_t address, size_t size)
{
	uint64_t value = 0;

	hotspot_read(vm, address, &value, size);
	return value;
}

/* The same, from bytes that have been read; 0 if it lies outside them. */
static inline uint64_t hotspot_number_in(const uint8_t *bytes, size_t size, uint64_t offset,
					 size_t width)
{
	struct cursor cursor = cursor_over(bytes, size);
	uint64_t value = 0;

	cursor_seek(&cursor, offset);
	cursor_read(&cursor, &value, width);
	return value;
}

/* A member of the object at `base`, or with a base of 0 a static. */
static inline uint64_t hotspot_member(struct hotspot_vm *vm, uint64_t base, enum hotspot_fact fact,
				      size_t size)
{
	return hotspot_number(vm, base + vm->facts[fact], size);
}

/* A C string, cut to fit. One that ends a mapping is read too. */
static inline const char *hotspot_string(struct hotspot_vm *vm, uint64_t address, char *into,
					 size_t size)
{
	size_t first = MIN(size - 1, USER_PAGE - address % USER_PAGE);

	memset(into, 0, size);
	if (hotspot_read(vm, address, into, first) && first < size - 1 && strlen(into) == first)
		hotspot_read(vm, address + first, into + first, size - 1 - first);
	return into;
}
