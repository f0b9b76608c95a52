#include "runtimes/hotspot/describe.h"

#include "runtimes/hotspot/interpreter.h"

#define MAX_SEGMENT_BITS 16

static int unknown_build(const struct hotspot_vm *vm, struct error *err, const char *what)
{
	if (vm->version > HOTSPOT_NEWEST) {
		error_fill(err, -ENOTSUP,
			   "HotSpot %u is newer than this Smolder knows, and has an unknown %s, so "
			   "its stacks are native",
			   vm->version, what);
		return error_hint(err, "upgrade Smolder");
	}
	error_fill(err, -ENOTSUP,
		   "This build of HotSpot has an unknown %s, so its stacks are native", what);
	return error_hint(err, "use a release build of OpenJDK %d to %d", HOTSPOT_OLDEST,
			  HOTSPOT_NEWEST);
}

/* An nmethod's tables moved out of it in JDK 23, and its metadata in 25. */
static bool knows_enough(const struct hotspot_vm *vm)
{
	bool tables = hotspot_knows(vm, VM_NMETHOD_IMMUTABLE) ?
			      hotspot_knows(vm, VM_NMETHOD_SCOPES_OFFSET) &&
				      hotspot_knows(vm, VM_BLOB_DATA) :
			      hotspot_knows(vm, VM_NMETHOD_DEPENDENCIES) &&
				      hotspot_knows(vm, VM_NMETHOD_SCOPES_ADDRESS);
	bool metadata = hotspot_knows(vm, VM_BLOB_MUTABLE) ?
				hotspot_knows(vm, VM_BLOB_RELOCATION_SIZE) :
				hotspot_knows(vm, VM_NMETHOD_METADATA);

	return tables && metadata &&
	       (hotspot_knows(vm, VM_BLOB_CODE_ADDRESS) ||
		hotspot_knows(vm, VM_BLOB_CODE_OFFSET)) &&
	       (hotspot_knows(vm, VM_SYMBOL_HASH) || hotspot_knows(vm, VM_SYMBOL_HASH_AND_COUNT));
}

static bool lay_out(struct hotspot_vm *vm)
{
	const uint64_t *facts = vm->facts;
	bool code_is_address = hotspot_knows(vm, VM_BLOB_CODE_ADDRESS);
	uint32_t from = MIN(MIN(facts[VM_NMETHOD_ID], facts[VM_NMETHOD_STUBS]),
			    facts[VM_NMETHOD_ORIGINAL_PC]);
	struct hotspot_layout at = {
		.block_used = facts[VM_BLOCK_USED],
		.block_size = facts[VM_SIZEOF_BLOCK],
		.blob_name = facts[VM_BLOB_NAME],
		.blob_size = facts[VM_BLOB_SIZE],
		.blob_header_size = facts[VM_BLOB_HEADER_SIZE],
		.blob_frame_size = facts[VM_BLOB_FRAME_SIZE],
		.blob_frame_complete = facts[VM_BLOB_FRAME_COMPLETE],
		.blob_code = facts[code_is_address ? VM_BLOB_CODE_ADDRESS : VM_BLOB_CODE_OFFSET],
		.code_is_address = code_is_address,
		.nmethod_size = facts[VM_SIZEOF_NMETHOD],
		.nmethod_from = from,
		.nmethod_id = facts[VM_NMETHOD_ID] - from,
		.nmethod_stubs = facts[VM_NMETHOD_STUBS] - from,
		.nmethod_original_pc = facts[VM_NMETHOD_ORIGINAL_PC] - from,
		.const_size = facts[VM_SIZEOF_CONST],
		.const_code_size = facts[VM_CONST_CODE_SIZE],
		.const_fetch = MAX(facts[VM_CONST_NAME], facts[VM_CONST_CODE_SIZE]) + 2,
		.method_const = facts[VM_METHOD_CONST],
		.const_pool = facts[VM_CONST_POOL],
		.const_name = facts[VM_CONST_NAME],
		.pool_class = facts[VM_POOL_CLASS],
		.class_name = facts[VM_CLASS_NAME],
		.symbol_hash = hotspot_knows(vm, VM_SYMBOL_HASH) ?
				       facts[VM_SYMBOL_HASH] :
				       facts[VM_SYMBOL_HASH_AND_COUNT] + 2, /* the upper half */
	};

	at.blob_fetch = at.block_size + 8 +
			MAX(MAX(MAX(at.blob_name, at.blob_size), at.blob_header_size),
			    MAX(MAX(at.blob_frame_size, at.blob_frame_complete), at.blob_code));
	at.nmethod_fetch = MAX(MAX(at.nmethod_id, at.nmethod_stubs), at.nmethod_original_pc) + 4;
	vm->description.layout = at;
	return MAX(MAX(at.blob_fetch, at.nmethod_fetch), at.const_fetch) <= HOTSPOT_MAX_OFFSET &&
	       at.block_used < at.block_size && at.const_pool + 8 <= at.const_name &&
	       facts[VM_SIZEOF_PC] >= MAX(facts[VM_PC_OFFSET], facts[VM_PC_SCOPE]) + 4;
}

static bool find_heaps(struct hotspot_vm *vm)
{
	struct hotspot_description *description = &vm->description;
	uint64_t array = hotspot_member(vm, 0, VM_HEAPS, 8);
	uint64_t count = hotspot_member(vm, array, VM_ARRAY_LENGTH, 4);
	uint64_t data = hotspot_member(vm, array, VM_ARRAY_DATA, 8);
	uint64_t low = UINT64_MAX, high = 0;

	if (!count || count > HOTSPOT_MAX_HEAPS)
		return false;
	for (size_t i = 0; i < count; i++) {
		uint64_t heap = hotspot_number(vm, data + 8 * i, 8);
		uint64_t memory = heap + vm->facts[VM_HEAP_MEMORY];
		uint64_t start = hotspot_member(vm, memory, VM_SPACE_START, 8);
		uint64_t end = hotspot_member(vm, memory, VM_SPACE_END, 8);

		description->heaps[i] = (struct hotspot_heap){
			.start = start,
			.size = end - start,
			.map = hotspot_member(vm, heap + vm->facts[VM_HEAP_MAP], VM_SPACE_START, 8),
			.segment_bits = hotspot_member(vm, heap, VM_HEAP_SEGMENT_BITS, 4),
		};
		if (end <= start || description->heaps[i].segment_bits > MAX_SEGMENT_BITS)
			return false;
		low = MIN(low, start);
		high = MAX(high, end);
	}
	description->code_start = low;
	description->code_size = high - low;
	return !vm->failed && description->code_size <= UINT32_MAX;
}

/* By the time that it has a second thread, its interpreter and code cache are in place. */
static bool is_starting(struct hotspot_vm *vm)
{
	return hotspot_knows(vm, VM_THREAD_COUNT) && hotspot_member(vm, 0, VM_THREAD_COUNT, 4) < 2;
}

static int check_facts(struct hotspot_vm *vm, struct error *err)
{
	vm->version = hotspot_knows(vm, VM_VERSION) ? hotspot_member(vm, 0, VM_VERSION, 4) : 0;
	if (vm->version < HOTSPOT_OLDEST || !hotspot_knows(vm, VM_HEAPS))
		return unknown_build(vm, err, "version");
	for (size_t fact = 0; fact < VM_FIRST_OPTIONAL; fact++) {
		if (!hotspot_knows(vm, fact))
			return unknown_build(vm, err, hotspot_fact_name(fact));
	}
	return knows_enough(vm) && lay_out(vm) ? 0 : unknown_build(vm, err, "layout");
}

int hotspot_describe(struct hotspot_vm *vm, const struct hotspot_exports *exports,
		     struct error *err)
{
	vm->failed = false;
	if (is_starting(vm))
		return -EAGAIN;
	hotspot_read_tables(vm, exports);
	if (vm->failed && errno == EPERM) {
		error_fill(err, -EPERM,
			   "HotSpot's memory cannot be read, so its stacks are native");
		return error_hint(err, "give the daemon CAP_SYS_PTRACE");
	}
	/* With no facts at all, the library's constructors have yet to run, or the process is gone.
	 */
	if (!memchr(vm->known, true, sizeof(vm->known)) || is_starting(vm))
		return -EAGAIN;
	vm->description = (struct hotspot_description){};
	if (check_facts(vm, err) < 0)
		return err->code;
	if (!find_heaps(vm))
		return unknown_build(vm, err, "code cache");
	if (!hotspot_find_interpreter(vm))
		return unknown_build(vm, err, "interpreter");
	vm->description.call_stub_return = hotspot_member(vm, 0, VM_CALL_STUB_RETURN, 8);
	return 0;
}
