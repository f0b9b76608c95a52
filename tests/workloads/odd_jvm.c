/* Stands in for a JVM that cannot be read. With -DVERSION=N its tables hold that version and no
 * more; without, it has no tables, like OpenJ9. */
#include <stddef.h>
#include <stdint.h>

#ifdef VERSION
static int version = VERSION;

struct member {
	const char *type, *name;
	uint64_t is_static, offset;
	void *address;
};

static struct member members[] = {
	{ "Abstract_VM_Version", "_vm_major_version", 1, 0, &version },
	{ "CodeCache", "_heaps", 1, 0, &version },
	{},
};

struct member *gHotSpotVMStructs = members, *gHotSpotVMTypes = &members[2];
uint64_t gHotSpotVMStructEntryArrayStride = sizeof(struct member);
uint64_t gHotSpotVMStructEntryTypeNameOffset = offsetof(struct member, type);
uint64_t gHotSpotVMStructEntryFieldNameOffset = offsetof(struct member, name);
uint64_t gHotSpotVMStructEntryIsStaticOffset = offsetof(struct member, is_static);
uint64_t gHotSpotVMStructEntryOffsetOffset = offsetof(struct member, offset);
uint64_t gHotSpotVMStructEntryAddressOffset = offsetof(struct member, address);
uint64_t gHotSpotVMTypeEntryArrayStride = sizeof(struct member);
uint64_t gHotSpotVMTypeEntryTypeNameOffset, gHotSpotVMTypeEntrySizeOffset;
#endif

void JVM_FindSignal(void);

__attribute__((noinline)) void JVM_FindSignal(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		continue;
}

int main(void)
{
	for (;;)
		JVM_FindSignal();
}
