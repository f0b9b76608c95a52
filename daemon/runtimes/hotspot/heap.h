/* Reads the objects of a few of the JDK's own classes, in HotSpot 21 and later. For a job.
 *
 * The VM's own records say where each field is. The memory is untrusted, and the garbage collector
 * moves objects while they are read, so check each one's class. A read that fails gives 0. */
#pragma once

#include "runtimes/hotspot/vm.h"
#include "runtimes/memory_window.h"

enum java_class {
	JAVA_THREAD,
	JAVA_VIRTUAL_THREAD,
	JAVA_CONTINUATION,
	JAVA_CHUNK,
	JAVA_CONTAINERS,
	JAVA_ROOT_CONTAINER,
	JAVA_SHARED_CONTAINER,
	JAVA_EXECUTOR,
	JAVA_REFERENCE,
	JAVA_MAP,
	JAVA_MAP_VIEW,
	JAVA_NODE,
	JAVA_TREE,
	JAVA_SOCKET_BASE,
	JAVA_SOCKET,
	JAVA_LOCK,
	JAVA_OWNABLE,
	JAVA_CLASS_COUNT,
};

enum java_field {
	THREAD_ID,
	THREAD_BLOCKER,
	VIRTUAL_STATE,
	VIRTUAL_CARRIER,
	VIRTUAL_CONTINUATION,
	VIRTUAL_SCHEDULER,
	/* Constants for a state, which differ between versions. Each has only some of them. */
	VIRTUAL_RUNNABLE,
	VIRTUAL_UNPARKED,
	VIRTUAL_UNBLOCKED,
	VIRTUAL_YIELDED,
	VIRTUAL_BLOCKED,
	CONTINUATION_TAIL,
	CHUNK_PARENT,
	CHUNK_SIZE,
	CHUNK_SP,
	CHUNK_BOTTOM,
	CHUNK_ARGUMENTS, /* in its place, in the first releases of 21 and 22 */
	CONTAINERS_REGISTRY,
	ROOT_THREADS,
	SHARED_THREADS,
	EXECUTOR_THREADS,
	REFERENCE_TARGET,
	MAP_TABLE,
	VIEW_MAP,
	NODE_HASH,
	NODE_KEY,
	NODE_VALUE,
	NODE_NEXT,
	TREE_FIRST,
	SOCKET_LOCAL_PORT,
	SOCKET_READ_LOCK,
	LOCK_STATE,
	OWNABLE_OWNER,
	JAVA_FIELD_COUNT,
};

/* Set `window.process` and `vm`, and leave the rest zero. */
struct java_heap {
	struct memory_window window;
	struct hotspot_vm *vm;
	uint64_t classes[JAVA_CLASS_COUNT]; /* each is 0 until it has been loaded */
	uint32_t fields[JAVA_FIELD_COUNT];  /* and so are the offsets of its fields */
	uint64_t newest_class;		    /* that has been looked at */

	bool is_checked, has_zgc;
	uint32_t header_size, reference_size;
	struct java_compression {
		uint64_t base;
		uint32_t shift;
	} objects, class_pointers;
};

/* Looks for the classes among those that have been loaded since the last call. -EAGAIN while the
 * most basic are missing. */
MUST_CHECK int java_heap_refresh(struct java_heap *heap, struct error *err);

/* The address that a reference stands for, given as it is in a field or an array. */
uint64_t java_decode(const struct java_heap *heap, uint64_t reference);

/* These give 0 for a null object, and for a field that is not known. */
uint64_t java_number(struct java_heap *heap, uint64_t object, enum java_field field, size_t size);
uint64_t java_object(struct java_heap *heap, uint64_t object, enum java_field field);

/* The object that holds a class's static fields. */
uint64_t java_statics(struct java_heap *heap, enum java_class class);

/* Whether the object is of just that class. */
bool java_is(struct java_heap *heap, uint64_t object, enum java_class class);

/* The address of an array's first item. */
uint64_t java_array_items(struct java_heap *heap, uint64_t array, uint64_t *length);

/* The size in bytes of a class's header and fields. */
uint64_t java_instance_size(struct java_heap *heap, enum java_class class);
