#include "runtimes/hotspot/heap.h"

#include "base/text.h"
#include "runtimes/hotspot/coded.h"
#include "runtimes/hotspot/tables.h"

#define MAX_CLASSES	 32768
#define MAX_FLAGS	 4096
#define MAX_NAME	 96
#define MAX_FIELD_BYTES	 2048
#define MAX_FIELD_OFFSET 4096

/* A field's record has one more number for each of these flags. */
#define FIELD_HAS_MORE	  (1 << 0 | 1 << 2 | 1 << 4)
#define FIELD_IS_INJECTED (1 << 1)

#define MARK_SIZE	    8
#define COMPACT_CLASS_SHIFT 42 /* a compact header is only the mark, with the class on top */

static const char *const class_names[JAVA_CLASS_COUNT] = {
	[JAVA_THREAD] = "java/lang/Thread",
	[JAVA_VIRTUAL_THREAD] = "java/lang/VirtualThread",
	[JAVA_CONTINUATION] = "jdk/internal/vm/Continuation",
	[JAVA_CHUNK] = "jdk/internal/vm/StackChunk",
	[JAVA_CONTAINERS] = "jdk/internal/vm/ThreadContainers",
	[JAVA_ROOT_CONTAINER] =
		"jdk/internal/vm/ThreadContainers$RootContainer$TrackingRootContainer",
	[JAVA_SHARED_CONTAINER] = "jdk/internal/vm/SharedThreadContainer",
	[JAVA_EXECUTOR] = "java/util/concurrent/ThreadPerTaskExecutor",
	[JAVA_REFERENCE] = "java/lang/ref/Reference",
	[JAVA_MAP] = "java/util/concurrent/ConcurrentHashMap",
	[JAVA_MAP_VIEW] = "java/util/concurrent/ConcurrentHashMap$CollectionView",
	[JAVA_NODE] = "java/util/concurrent/ConcurrentHashMap$Node",
	[JAVA_TREE] = "java/util/concurrent/ConcurrentHashMap$TreeBin",
	[JAVA_SOCKET_BASE] = "java/net/SocketImpl",
	[JAVA_SOCKET] = "sun/nio/ch/NioSocketImpl",
	[JAVA_LOCK] = "java/util/concurrent/locks/ReentrantLock",
	[JAVA_OWNABLE] = "java/util/concurrent/locks/AbstractOwnableSynchronizer",
};

static const struct {
	enum java_class class;
	const char *name;
} field_names[JAVA_FIELD_COUNT] = {
	[THREAD_ID] = { JAVA_THREAD, "tid" },
	[THREAD_BLOCKER] = { JAVA_THREAD, "parkBlocker" },
	[VIRTUAL_STATE] = { JAVA_VIRTUAL_THREAD, "state" },
	[VIRTUAL_CARRIER] = { JAVA_VIRTUAL_THREAD, "carrierThread" },
	[VIRTUAL_CONTINUATION] = { JAVA_VIRTUAL_THREAD, "cont" },
	[VIRTUAL_SCHEDULER] = { JAVA_VIRTUAL_THREAD, "DEFAULT_SCHEDULER" },
	[VIRTUAL_RUNNABLE] = { JAVA_VIRTUAL_THREAD, "RUNNABLE" },
	[VIRTUAL_UNPARKED] = { JAVA_VIRTUAL_THREAD, "UNPARKED" },
	[VIRTUAL_UNBLOCKED] = { JAVA_VIRTUAL_THREAD, "UNBLOCKED" },
	[VIRTUAL_YIELDED] = { JAVA_VIRTUAL_THREAD, "YIELDED" },
	[VIRTUAL_BLOCKED] = { JAVA_VIRTUAL_THREAD, "BLOCKED" },
	[CONTINUATION_TAIL] = { JAVA_CONTINUATION, "tail" },
	[CHUNK_PARENT] = { JAVA_CHUNK, "parent" },
	[CHUNK_SIZE] = { JAVA_CHUNK, "size" },
	[CHUNK_SP] = { JAVA_CHUNK, "sp" },
	[CHUNK_BOTTOM] = { JAVA_CHUNK, "bottom" },
	[CHUNK_ARGUMENTS] = { JAVA_CHUNK, "argsize" },
	[CONTAINERS_REGISTRY] = { JAVA_CONTAINERS, "CONTAINER_REGISTRY" },
	[ROOT_THREADS] = { JAVA_ROOT_CONTAINER, "VTHREADS" },
	[SHARED_THREADS] = { JAVA_SHARED_CONTAINER, "virtualThreads" },
	[EXECUTOR_THREADS] = { JAVA_EXECUTOR, "threads" },
	[REFERENCE_TARGET] = { JAVA_REFERENCE, "referent" },
	[MAP_TABLE] = { JAVA_MAP, "table" },
	[VIEW_MAP] = { JAVA_MAP_VIEW, "map" },
	[NODE_HASH] = { JAVA_NODE, "hash" },
	[NODE_KEY] = { JAVA_NODE, "key" },
	[NODE_VALUE] = { JAVA_NODE, "val" },
	[NODE_NEXT] = { JAVA_NODE, "next" },
	[TREE_FIRST] = { JAVA_TREE, "first" },
	[SOCKET_LOCAL_PORT] = { JAVA_SOCKET_BASE, "localport" },
	[SOCKET_READ_LOCK] = { JAVA_SOCKET, "readLock" },
	[LOCK_STATE] = { JAVA_LOCK, "sync" },
	[OWNABLE_OWNER] = { JAVA_OWNABLE, "exclusiveOwnerThread" },
};

static uint64_t vm_member(struct java_heap *heap, uint64_t base, enum hotspot_fact fact,
			  size_t size)
{
	return window_number(&heap->window, base + heap->vm->facts[fact], size);
}

/* "" if it is too long. */
static const char *symbol_text(struct java_heap *heap, uint64_t symbol, char into[MAX_NAME])
{
	uint64_t length = vm_member(heap, symbol, VM_SYMBOL_LENGTH, 2);

	memset(into, 0, MAX_NAME);
	for (uint64_t i = 0; i < length && length < MAX_NAME; i++)
		into[i] = (char)vm_member(heap, symbol + i, VM_SYMBOL_BODY, 1);
	return into;
}

static void learn_field(struct java_heap *heap, enum java_class class, uint64_t symbol,
			uint32_t offset)
{
	char name[MAX_NAME];

	symbol_text(heap, symbol, name);
	for (size_t field = 0; field < JAVA_FIELD_COUNT; field++)
		if (field_names[field].class == class &&
		    text_equal(field_names[field].name, name) && offset < MAX_FIELD_OFFSET)
			heap->fields[field] = offset;
}

/* The stream has the numbers of declared and of injected fields, and then a record for each. */
static void learn_fields(struct java_heap *heap, enum java_class class)
{
	uint64_t stream = vm_member(heap, heap->classes[class], VM_CLASS_FIELDS, 8);
	uint64_t pool = vm_member(heap, heap->classes[class], VM_CLASS_POOL, 8);
	size_t size = MIN(window_number(&heap->window, stream, 4), (uint64_t)MAX_FIELD_BYTES);
	uint8_t bytes[MAX_FIELD_BYTES];
	struct cursor records = cursor_over(bytes, size);

	if (!runtime_read(heap->window.process, stream + 4, bytes, size))
		return;

	uint32_t declared = hotspot_take_coded(heap->vm, &records);

	hotspot_take_coded(heap->vm, &records);
	for (uint32_t i = 0; i < declared && !records.failed; i++) {
		enum { NAME, SIGNATURE, OFFSET, ACCESS, FLAGS, PART_COUNT };
		uint32_t parts[PART_COUNT];

		for (size_t part = 0; part < PART_COUNT; part++)
			parts[part] = hotspot_take_coded(heap->vm, &records);
		for (int more = __builtin_popcount(parts[FLAGS] & FIELD_HAS_MORE); more > 0; more--)
			hotspot_take_coded(heap->vm, &records);
		if (!records.failed && !(parts[FLAGS] & FIELD_IS_INJECTED))
			learn_field(heap, class,
				    vm_member(heap, pool + 8ULL * parts[NAME], VM_SIZEOF_POOL, 8),
				    parts[OFFSET]);
	}
}

/* The JDK's core classes all have Object's loader, which lists them newest first. */
static void learn_classes(struct java_heap *heap)
{
	uint64_t object = vm_member(heap, 0, VM_OBJECT_CLASS, 8);
	uint64_t loader = vm_member(heap, object, VM_CLASS_LOADER, 8);
	uint64_t newest = vm_member(heap, loader, VM_LOADER_CLASSES, 8), class = newest;
	char name[MAX_NAME];

	for (size_t i = 0; class && class != heap->newest_class && i < MAX_CLASSES; i++) {
		uint64_t symbol = vm_member(heap, class, VM_CLASS_NAME, 8);
		uint64_t next = vm_member(heap, class, VM_CLASS_NEXT, 8);

		symbol_text(heap, symbol, name);
		for (size_t known = 0; known < JAVA_CLASS_COUNT; known++) {
			if (heap->classes[known] || !text_equal(name, class_names[known]))
				continue;
			heap->classes[known] = class;
			learn_fields(heap, known);
		}
		class = next;
	}
	if (!heap->window.failed)
		heap->newest_class = newest;
}

static bool is_flag_set(struct java_heap *heap, const char *name)
{
	uint64_t flag = vm_member(heap, 0, VM_FLAGS, 8);
	uint64_t count = MIN(vm_member(heap, 0, VM_FLAG_COUNT, 8), (uint64_t)MAX_FLAGS);
	char text[MAX_NAME];

	for (uint64_t i = 0; i < count; i++, flag += heap->vm->facts[VM_SIZEOF_FLAG]) {
		heap->vm->failed = false;
		if (text_equal(hotspot_string(heap->vm, vm_member(heap, flag, VM_FLAG_NAME, 8),
					      text, strlen(name) + 2),
			       name))
			return window_number(&heap->window, vm_member(heap, flag, VM_FLAG_VALUE, 8),
					     1);
	}
	return false;
}

/* A Node starts with an int, which takes the first place after the header, and then has two
 * references. So its layout tells which of the VM's ways of saving space are in use. */
static void learn_layout(struct java_heap *heap)
{
	heap->is_checked = true;
	heap->has_zgc = is_flag_set(heap, "UseZGC");
	heap->header_size = heap->fields[NODE_HASH];
	heap->reference_size = heap->fields[NODE_VALUE] - heap->fields[NODE_KEY] == 4 ? 4 : 8;
	heap->objects.base = vm_member(heap, 0, VM_OBJECT_BASE, 8);
	heap->objects.shift = vm_member(heap, 0, VM_OBJECT_SHIFT, 4) % 32;
	heap->class_pointers.base = vm_member(heap, 0, VM_CLASS_BASE, 8);
	heap->class_pointers.shift = vm_member(heap, 0, VM_CLASS_SHIFT, 4) % 32;
}

int java_heap_refresh(struct java_heap *heap, struct error *err)
{
	for (size_t fact = VM_FIRST_OF_HEAP; fact < VM_FACT_COUNT; fact++)
		if (!hotspot_knows(heap->vm, fact))
			return error_set(err, -ENOTSUP, "this JVM does not publish %s",
					 hotspot_fact_name(fact));
	window_reset(&heap->window);
	learn_classes(heap);
	if (!heap->classes[JAVA_NODE] || !heap->classes[JAVA_CONTAINERS])
		return -EAGAIN;
	if (!heap->is_checked)
		learn_layout(heap);
	window_reset(&heap->window);
	return 0;
}

uint64_t java_decode(const struct java_heap *heap, uint64_t reference)
{
	return heap->reference_size == 4 && reference ?
		       heap->objects.base + (reference << heap->objects.shift) :
		       reference;
}

uint64_t java_number(struct java_heap *heap, uint64_t object, enum java_field field, size_t size)
{
	if (!object || !heap->fields[field])
		return 0;
	window_number(&heap->window, object, 1); /* so that one window holds all of its fields */
	return window_number(&heap->window, object + heap->fields[field], size);
}

uint64_t java_object(struct java_heap *heap, uint64_t object, enum java_field field)
{
	return java_decode(heap, java_number(heap, object, field, heap->reference_size));
}

uint64_t java_statics(struct java_heap *heap, enum java_class class)
{
	uint64_t handle = heap->classes[class] ?
				  vm_member(heap, heap->classes[class], VM_CLASS_MIRROR, 8) :
				  0;

	return handle ? window_word(&heap->window, handle) : 0;
}

static uint64_t class_of(struct java_heap *heap, uint64_t object)
{
	uint64_t mark = window_word(&heap->window, object), narrow;

	if (heap->header_size > MARK_SIZE + 4)
		return window_word(&heap->window, object + MARK_SIZE);
	narrow = heap->header_size == MARK_SIZE ?
			 mark >> COMPACT_CLASS_SHIFT :
			 window_number(&heap->window, object + MARK_SIZE, 4);
	return heap->class_pointers.base + (narrow << heap->class_pointers.shift);
}

bool java_is(struct java_heap *heap, uint64_t object, enum java_class class)
{
	return object && heap->classes[class] && class_of(heap, object) == heap->classes[class] &&
	       !heap->window.failed;
}

/* An array class's layout has the size of the header in its third byte. */
uint64_t java_array_items(struct java_heap *heap, uint64_t array, uint64_t *length)
{
	uint64_t class = class_of(heap, array);

	*length = window_number(&heap->window, array + heap->header_size, 4);
	return array + (vm_member(heap, class, VM_CLASS_LAYOUT, 4) >> 16 & 0xff);
}

/* Any other class's is its size, with flags in the low bits. */
uint64_t java_instance_size(struct java_heap *heap, enum java_class class)
{
	return vm_member(heap, heap->classes[class], VM_CLASS_LAYOUT, 4) & ~7U;
}
