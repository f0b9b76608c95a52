/* Reads the virtual threads of a small JVM, whose heap the input has damaged. */
#include "runtimes/hotspot/names.h"
#include "runtimes/hotspot/virtual_threads.h"
#include "sound_heap.h"
#include "task_looks.h"

#define INTERPRETER  (1ULL << 40)
#define ARRAY_LAYOUT (24 << 16) /* of the class that has no name here */
#define CHUNK_SIZE   48		/* before its frames */

/* The words of a Klass. */
enum { NAME, NEXT, MIRROR, LAYOUT, FIELDS, POOL, LOADER, CLASS_WORDS };

static uint64_t newest_class;

static uint64_t symbol(const char *text)
{
	uint64_t length = PUT(strlen(text));

	heap_used -= 4;
	heap_text(text);
	return length;
}

/* Its fields follow the header, a word each. `statics` is its mirror. */
static uint64_t define(const char *name, const char *const *fields, uint64_t statics)
{
	uint8_t stream[128] = { sizeof(stream) - 4, [4] = 1, 1 }, *record = stream + 6;
	uint64_t pool[16] = {};

	for (uint8_t i = 0; fields[i]; i++, stream[4]++) {
		pool[i] = symbol(fields[i]);
		record = mempcpy(record, (uint8_t[]){ i + 1, 1, 16 + 8 * i + 1, 1, 1 }, 5);
	}
	return newest_class = PUT([NAME] = symbol(name), newest_class, PUT(statics),
				  *name ? CHUNK_SIZE : ARRAY_LAYOUT,
				  heap_put(stream, sizeof(stream)), heap_put(pool, sizeof(pool)));
}

#define DEFINE(name, statics, ...) define(name, (const char *[]){ __VA_ARGS__, NULL }, statics)
#define MAP			   "java/util/concurrent/ConcurrentHashMap"

/* A set whose one bin is a tree. */
static uint64_t set_of(uint64_t map, uint64_t key)
{
	uint64_t tree = PUT([2] = (uint32_t)-2, [6] = PUT([3] = key, [5] = 0));

	return PUT([2] = PUT(0, map, PUT(0, DEFINE("", 0, ""), 1, tree)));
}

/* An interpreted frame that a compiled one has called. */
static uint64_t build_thread(void)
{
	uint64_t socket = PUT(0, DEFINE("sun/nio/ch/NioSocketImpl", 0, ""), 0);
	uint64_t class = DEFINE("jdk/internal/vm/StackChunk", 0, "parent", "size", "sp", "bottom");
	uint64_t chunk = PUT(0, class, 0, 24, 2, 24, 10, INTERPRETER, 1, 2,
			     socket, [13] = USER_PAGE, [15] = 2, [17] = USER_PAGE, [29] = 0);

	DEFINE("java/net/SocketImpl", 0, "localport");
	DEFINE("java/lang/Thread", 0, "tid", "parkBlocker");
	DEFINE("jdk/internal/vm/Continuation", 0, "tail");
	class = DEFINE("java/lang/VirtualThread", PUT([2] = 1, 9), "DEFAULT_SCHEDULER", "UNPARKED",
		       "state", "carrierThread", "cont");
	return PUT(0, class, 1, 0, 9, 0, PUT([2] = chunk));
}

/* Returns the address of the VM's pointer to Object's class. */
static uint64_t build_heap(void)
{
	uint64_t map = DEFINE(MAP, 0, "table"), thread = build_thread();
	uint64_t class = DEFINE("java/util/concurrent/ThreadPerTaskExecutor", 0, "threads");
	uint64_t registry = set_of(map, PUT([2] = PUT(0, class, set_of(map, thread))));

	DEFINE(MAP "$CollectionView", 0, "map");
	DEFINE(MAP "$Node", 0, "hash", "key", "val", "next");
	DEFINE(MAP "$TreeBin", 0, "", "", "", "", "first");
	DEFINE("java/lang/ref/Reference", 0, "referent");
	DEFINE("jdk/internal/vm/ThreadContainers", PUT([2] = registry), "CONTAINER_REGISTRY");
	return PUT(PUT([LOADER] = PUT(newest_class)));
}

static void describe(struct hotspot_vm *vm)
{
	static const enum hotspot_fact members[CLASS_WORDS] = {
		VM_CLASS_NAME,	 VM_CLASS_NEXT, VM_CLASS_MIRROR, VM_CLASS_LAYOUT,
		VM_CLASS_FIELDS, VM_CLASS_POOL, VM_CLASS_LOADER,
	};

	for (size_t fact = 0; fact < VM_FACT_COUNT; fact++) {
		vm->known[fact] = true;
		vm->facts[fact] = hotspot_fact_is_static(fact) ? PUT(0) : 0;
	}
	for (size_t word = 0; word < CLASS_WORDS; word++)
		vm->facts[members[word]] = word * sizeof(uint64_t);
	vm->facts[VM_SYMBOL_BODY] = vm->facts[VM_SIZEOF_PC] = vm->facts[VM_SIZEOF_FLAG] = 8;
	vm->facts[VM_OBJECT_CLASS] = build_heap();
	vm->description = (struct hotspot_description){
		.heaps = { { .size = 1ULL << 32, .segment_bits = 4 } },
		.interpreter_start = INTERPRETER,
		.interpreter_size = USER_PAGE,
		.call_stub_return = 1,
	};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct runtime_process process = {};
	struct hotspot_process jvm = { .vm = { &process, .version = 25 } };

	process.data = &jvm;
	newest_class = 0;
	heap_clear();
	describe(&jvm.vm);
	heap_damage(cursor_over(data, size));
	take_looks(&virtual_thread_reader, &(struct task_look){ .process = &process });
	return 0;
}
