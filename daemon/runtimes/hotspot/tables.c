#include "runtimes/hotspot/tables.h"

#include <stdio.h>

#include "base/text.h"
#include "runtimes/runtime_elf.h"

#define MAX_ENTRIES    4096 /* five times as many as there are */
#define MAX_ENTRY_SIZE 128
#define MAX_NAME       64
#define MAX_OFFSET     4096

enum export {
	MEMBERS,
	MEMBER_STRIDE,
	MEMBER_TYPE,
	MEMBER_NAME,
	MEMBER_IS_STATIC,
	MEMBER_OFFSET,
	MEMBER_ADDRESS,
	TYPES,
	TYPE_STRIDE,
	TYPE_NAME,
	TYPE_SIZE,
};

static const char *const export_names[HOTSPOT_EXPORT_COUNT] = {
	[MEMBERS] = "Structs",
	[MEMBER_STRIDE] = "StructEntryArrayStride",
	[MEMBER_TYPE] = "StructEntryTypeNameOffset",
	[MEMBER_NAME] = "StructEntryFieldNameOffset",
	[MEMBER_IS_STATIC] = "StructEntryIsStaticOffset",
	[MEMBER_OFFSET] = "StructEntryOffsetOffset",
	[MEMBER_ADDRESS] = "StructEntryAddressOffset",
	[TYPES] = "Types",
	[TYPE_STRIDE] = "TypeEntryArrayStride",
	[TYPE_NAME] = "TypeEntryTypeNameOffset",
	[TYPE_SIZE] = "TypeEntrySizeOffset",
};

/* A second name is that of older versions. */
static const char *const fact_names[VM_FACT_COUNT][2] = {
	[VM_VERSION] = { "Abstract_VM_Version::_vm_major_version" },
	[VM_RELEASE] = { "Abstract_VM_Version::_s_vm_release" },
	[VM_THREAD_COUNT] = { "Threads::_number_of_threads" },
	[VM_HEAPS] = { "CodeCache::_heaps" },
	[VM_INTERPRETER] = { "AbstractInterpreter::_code" },
	[VM_CALL_STUB_RETURN] = { "StubRoutines::_call_stub_return_address" },
	[VM_ARRAY_LENGTH] = { "GrowableArrayBase::_len", "GenericGrowableArray::_len" },
	[VM_ARRAY_DATA] = { "GrowableArray<int>::_data" },
	[VM_HEAP_MEMORY] = { "CodeHeap::_memory" },
	[VM_HEAP_MAP] = { "CodeHeap::_segmap" },
	[VM_HEAP_SEGMENT_BITS] = { "CodeHeap::_log2_segment_size" },
	[VM_SPACE_START] = { "VirtualSpace::_low_boundary" },
	[VM_SPACE_END] = { "VirtualSpace::_high_boundary" },
	[VM_QUEUE_BUFFER] = { "StubQueue::_stub_buffer" },
	[VM_QUEUE_END] = { "StubQueue::_queue_end" },
	[VM_CODELET_SIZE] = { "InterpreterCodelet::_size" },
	[VM_BLOCK_USED] = { "HeapBlock::Header::_used" },
	[VM_SIZEOF_BLOCK] = { "HeapBlock" },
	[VM_BLOB_NAME] = { "CodeBlob::_name" },
	[VM_BLOB_SIZE] = { "CodeBlob::_size" },
	[VM_BLOB_HEADER_SIZE] = { "CodeBlob::_header_size" },
	[VM_BLOB_FRAME_SIZE] = { "CodeBlob::_frame_size" },
	[VM_BLOB_FRAME_COMPLETE] = { "CodeBlob::_frame_complete_offset" },
	[VM_SIZEOF_NMETHOD] = { "nmethod" },
	[VM_NMETHOD_METHOD] = { "nmethod::_method", "CompiledMethod::_method" },
	[VM_NMETHOD_ID] = { "nmethod::_compile_id" },
	[VM_NMETHOD_STUBS] = { "nmethod::_stub_offset" },
	[VM_NMETHOD_ORIGINAL_PC] = { "nmethod::_orig_pc_offset" },
	[VM_NMETHOD_PCS] = { "nmethod::_scopes_pcs_offset" },
	[VM_SIZEOF_PC] = { "PcDesc" },
	[VM_PC_OFFSET] = { "PcDesc::_pc_offset" },
	[VM_PC_SCOPE] = { "PcDesc::_scope_decode_offset" },
	[VM_METHOD_CONST] = { "Method::_constMethod" },
	[VM_CONST_POOL] = { "ConstMethod::_constants" },
	[VM_CONST_NAME] = { "ConstMethod::_name_index" },
	[VM_SIZEOF_POOL] = { "ConstantPool" },
	[VM_POOL_CLASS] = { "ConstantPool::_pool_holder" },
	[VM_CLASS_NAME] = { "Klass::_name" },
	[VM_SYMBOL_LENGTH] = { "Symbol::_length" },
	[VM_SYMBOL_BODY] = { "Symbol::_body" },
	[VM_SYMBOL_HASH] = { "Symbol::_identity_hash" },
	[VM_SYMBOL_HASH_AND_COUNT] = { "Symbol::_hash_and_refcount" },
	[VM_BLOB_CODE_ADDRESS] = { "CodeBlob::_code_begin" },
	[VM_BLOB_CODE_OFFSET] = { "CodeBlob::_code_offset" },
	[VM_BLOB_DATA] = { "CodeBlob::_data_offset" },
	[VM_BLOB_MUTABLE] = { "CodeBlob::_mutable_data" },
	[VM_BLOB_RELOCATION_SIZE] = { "CodeBlob::_relocation_size" },
	[VM_NMETHOD_METADATA] = { "nmethod::_metadata_offset" },
	[VM_NMETHOD_DEPENDENCIES] = { "nmethod::_dependencies_offset" },
	[VM_NMETHOD_IMMUTABLE] = { "nmethod::_immutable_data" },
	[VM_NMETHOD_SCOPES_ADDRESS] = { "CompiledMethod::_scopes_data_begin" },
	[VM_NMETHOD_SCOPES_OFFSET] = { "nmethod::_scopes_data_offset" },
	[VM_POOL_SOURCE] = { "ConstantPool::_source_file_name_index" },
	[VM_CLASS_SOURCE] = { "InstanceKlass::_source_file_name_index" },
	[VM_CLASS_METHODS] = { "InstanceKlass::_methods" },
	[VM_SIZEOF_CONST] = { "ConstMethod" },
	[VM_CONST_CODE_SIZE] = { "ConstMethod::_code_size" },
	[VM_CONST_FLAGS] = { "ConstMethod::_flags._flags", "ConstMethod::_flags" },
	[VM_CONST_NUMBER] = { "ConstMethod::_method_idnum" },
	[VM_CONST_SIGNATURE] = { "ConstMethod::_signature_index" },
	[VM_OBJECT_CLASS] = { "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)"
			      "]" },
	[VM_OBJECT_BASE] = { "CompressedOops::_base", "CompressedOops::_narrow_oop._base" },
	[VM_OBJECT_SHIFT] = { "CompressedOops::_shift", "CompressedOops::_narrow_oop._shift" },
	[VM_CLASS_BASE] = { "CompressedKlassPointers::_base",
			    "CompressedKlassPointers::_narrow_klass._base" },
	[VM_CLASS_SHIFT] = { "CompressedKlassPointers::_shift",
			     "CompressedKlassPointers::_narrow_klass._shift" },
	[VM_FLAGS] = { "JVMFlag::flags" },
	[VM_FLAG_COUNT] = { "JVMFlag::numFlags" },
	[VM_FLAG_NAME] = { "JVMFlag::_name" },
	[VM_FLAG_VALUE] = { "JVMFlag::_addr" },
	[VM_SIZEOF_FLAG] = { "JVMFlag" },
	[VM_CLASS_LOADER] = { "Klass::_class_loader_data" },
	[VM_CLASS_NEXT] = { "Klass::_next_link" },
	[VM_CLASS_MIRROR] = { "Klass::_java_mirror" },
	[VM_CLASS_LAYOUT] = { "Klass::_layout_helper" },
	[VM_CLASS_FIELDS] = { "InstanceKlass::_fieldinfo_stream" },
	[VM_CLASS_POOL] = { "InstanceKlass::_constants" },
	[VM_LOADER_CLASSES] = { "ClassLoaderData::_klasses" },
};

struct hotspot_scan {
	struct hotspot_exports exports;
	bool is_jvm;
};

static void visit_symbol(void *context, const char *name, const GElf_Sym *symbol)
{
	struct hotspot_scan *found = context;
	const char *rest = text_after(name, "gHotSpotVM");

	found->is_jvm |= rest || text_equal(name, "JVM_FindSignal");
	for (size_t i = 0; rest && i < HOTSPOT_EXPORT_COUNT; i++) {
		if (text_equal(rest, export_names[i]))
			found->exports.addresses[i] = symbol->st_value;
	}
}

enum recognition hotspot_find_exports(Elf *elf, struct hotspot_exports *ret)
{
	struct hotspot_scan found = {};
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM) {
			runtime_elf_symbols(elf, section, visit_symbol, &found);
			break;
		}
	}
	for (size_t i = 0; i < HOTSPOT_EXPORT_COUNT; i++) {
		if (!found.exports.addresses[i])
			return found.is_jvm ? RECOGNISED_UNSUPPORTED : NOT_RECOGNISED;
	}
	*ret = found.exports;
	return RECOGNISED;
}

const char *hotspot_fact_name(enum hotspot_fact fact)
{
	return fact_names[fact][0];
}

/* The first fact whose name is this, or with `prefix` starts with it; else VM_FACT_COUNT. */
static enum hotspot_fact find_fact(const char *name, bool prefix)
{
	for (size_t fact = 0; fact < VM_FACT_COUNT; fact++) {
		for (size_t i = 0; i < 2 && fact_names[fact][i]; i++) {
			const char *rest = text_after(fact_names[fact][i], name);

			if (rest && (prefix || !*rest))
				return fact;
		}
	}
	return VM_FACT_COUNT;
}

static void learn(struct hotspot_vm *vm, const char *name, uint64_t value, bool is_address)
{
	enum hotspot_fact fact = find_fact(name, false);

	if (fact == VM_FACT_COUNT || vm->failed || is_address != hotspot_fact_is_static(fact) ||
	    (is_address ? !value : value > MAX_OFFSET))
		return;
	vm->facts[fact] = value;
	vm->known[fact] = true;
}

struct hotspot_table_row {
	uint8_t bytes[MAX_ENTRY_SIZE + sizeof(uint64_t)];
};

static uint64_t entry_word(const struct hotspot_table_row *entry, uint64_t offset)
{
	uint64_t word;

	memcpy(&word, entry->bytes + MIN(offset, MAX_ENTRY_SIZE), sizeof(word));
	return word;
}

/* A type's members are together, so its name is read once for them all. */
static void read_members(struct hotspot_vm *vm, const uint64_t *values)
{
	char type[MAX_NAME], member[MAX_NAME], name[2 * MAX_NAME + 2];
	uint64_t stride = MIN(values[MEMBER_STRIDE], MAX_ENTRY_SIZE);
	uint64_t last_type = 0;
	struct hotspot_table_row entry = {};
	bool wanted = false;

	for (size_t i = 0; i < MAX_ENTRIES; i++) {
		hotspot_read(vm, values[MEMBERS] + i * stride, entry.bytes, stride);

		uint64_t type_at = entry_word(&entry, values[MEMBER_TYPE]);
		bool is_static = (uint32_t)entry_word(&entry, values[MEMBER_IS_STATIC]);

		if (!type_at)
			return;
		if (type_at != last_type) {
			hotspot_string(vm, type_at, type, sizeof(type));
			snprintf(name, sizeof(name), "%s::", type);
			wanted = find_fact(name, true) != VM_FACT_COUNT;
			last_type = type_at;
		}
		if (!wanted)
			continue;
		hotspot_string(vm, entry_word(&entry, values[MEMBER_NAME]), member, sizeof(member));
		snprintf(name, sizeof(name), "%s::%s", type, member);
		learn(vm, name,
		      entry_word(&entry, values[is_static ? MEMBER_ADDRESS : MEMBER_OFFSET]),
		      is_static);
	}
}

static void read_types(struct hotspot_vm *vm, const uint64_t *values)
{
	uint64_t stride = MIN(values[TYPE_STRIDE], MAX_ENTRY_SIZE);
	struct hotspot_table_row entry = {};
	char name[MAX_NAME];

	for (size_t i = 0; i < MAX_ENTRIES; i++) {
		hotspot_read(vm, values[TYPES] + i * stride, entry.bytes, stride);

		uint64_t name_at = entry_word(&entry, values[TYPE_NAME]);

		if (!name_at)
			return;
		learn(vm, hotspot_string(vm, name_at, name, sizeof(name)),
		      entry_word(&entry, values[TYPE_SIZE]), false);
	}
}

void hotspot_read_tables(struct hotspot_vm *vm, const struct hotspot_exports *exports)
{
	uint64_t values[HOTSPOT_EXPORT_COUNT];

	vm->failed = false;
	memset(vm->known, 0, sizeof(vm->known));
	for (size_t i = 0; i < HOTSPOT_EXPORT_COUNT; i++)
		values[i] = hotspot_number(vm, exports->addresses[i] + vm->process->bias, 8);
	read_members(vm, values);
	read_types(vm, values);
}
