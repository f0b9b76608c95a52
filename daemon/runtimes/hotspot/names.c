#include "runtimes/hotspot/names.h"

#include "runtimes/hotspot/method.h"
#include "runtimes/hotspot/nmethod.h"
#include "runtimes/id_cache.h"

/* A process is charged by the read, and not by the clock, which a busy machine would run down. */
#define READ_COST MICROSECOND

#define FRAME_ELIDED "[more inlined]"

/* A name, with its file, line and twin, is kept under its hash. A frame has the hashes of its
 * names, outermost first, or none if it could not be read. So has each method that is inlined in an
 * nmethod. */
struct hotspot_entry {
	uint32_t size;
	char data[];
};

struct hotspot_chain {
	size_t count;
	uint64_t names[SYMBOLS_MAX_FRAMES];
};

static size_t generation_bytes(const struct hotspot_generation *generation)
{
	return map_bytes(&generation->by_key) + generation->arena.bytes;
}

static void turn(struct hotspot_names *names, int64_t now)
{
	map_free(&names->older.by_key);
	arena_free(&names->older.arena);
	names->older = names->newer;
	names->newer = (struct hotspot_generation){};
	names->turned = now;
}

static const struct hotspot_entry *put(struct hotspot_names *names, uint64_t key, const void *data,
				       size_t size)
{
	struct hotspot_entry *entry = arena_alloc(&names->newer.arena, sizeof(*entry) + size);

	entry->size = size;
	memcpy(entry->data, data, size);
	map_insert(&names->newer.by_key, key, NULL)->pointer = entry;
	return entry;
}

static const struct hotspot_entry *use(struct hotspot_names *names, uint64_t key)
{
	const struct hotspot_entry *entry = map_pointer(&names->newer.by_key, key);

	if (entry)
		return entry;
	entry = map_pointer(&names->older.by_key, key);
	return entry ? put(names, key, entry->data, entry->size) : NULL;
}

static uint64_t intern(struct hotspot_names *names, struct hotspot_method *method)
{
	AUTO(buf) struct buf bytes = {};

	buf_add_varint(&bytes, method->line);
	buf_add_varint(&bytes, method->twin);
	buf_add_string(&bytes, buf_text(&method->name));
	buf_add_string(&bytes, buf_text(&method->file));

	uint64_t key = hash_bytes(bytes.data, bytes.size, 0);

	if (!use(names, key))
		put(names, key, bytes.data, bytes.size);
	return key;
}

/* Inlined or not, a method is one kind of frame: that changes from tier to tier. */
static struct frame interned_frame(const struct hotspot_entry *entry)
{
	struct cursor bytes = cursor_over(entry->data, entry->size);
	struct frame frame = { .kind = FRAME_JIT };

	frame.line = cursor_varint(&bytes);
	frame.twin = cursor_varint(&bytes);
	frame.name = cursor_string(&bytes);
	frame.file = cursor_string(&bytes);
	frame.file = *frame.file ? frame.file : NULL;
	return frame;
}

static uint64_t key_of(const struct hotspot_vm *vm, uint64_t a, uint64_t b)
{
	return hash_bytes((uint64_t[]){ a, b }, 2 * sizeof(uint64_t), vm->process->image);
}

/* Returns false unless the chain is there with all of its names. */
static bool recall(struct hotspot_names *names, uint64_t key, struct hotspot_chain *ret)
{
	const struct hotspot_entry *entry = use(names, key);

	if (!entry || entry->size > sizeof(ret->names))
		return false;
	memcpy(ret->names, entry->data, entry->size);
	ret->count = entry->size / sizeof(*ret->names);
	for (size_t i = 0; i < ret->count; i++) {
		if (!use(names, ret->names[i]))
			return false;
	}
	return true;
}

/* A Method keeps its address for as long as the nmethod lasts. Returns 0 if it cannot be read. */
static uint64_t name_inlined(struct hotspot_names *names, struct hotspot_vm *vm, uint64_t head,
			     uint64_t method)
{
	uint64_t key = key_of(vm, head >> 32 & HOTSPOT_ID_MASK, method);
	AUTO(hotspot_method) struct hotspot_method read = {};
	struct hotspot_chain known;

	if (recall(names, key, &known) && known.count)
		return known.names[0];
	if (!hotspot_name_method(vm, method, &read))
		return 0;

	uint64_t name = intern(names, &read);

	put(names, key, &name, sizeof(name));
	return name;
}

/* Of too long a chain, the compiled method and the innermost ones are kept. */
static bool read_compiled(struct hotspot_names *names, struct hotspot_vm *vm, uint64_t head,
			  struct hotspot_chain *ret)
{
	struct hotspot_site site;

	if (!hotspot_read_site(vm, head, &site))
		return false;
	for (size_t i = site.count; i-- > 0;) {
		uint64_t name = name_inlined(names, vm, head, site.methods[i]);

		if (!name)
			return false;
		ret->names[ret->count++] = name;
		if (i >= SYMBOLS_MAX_FRAMES) {
			AUTO(hotspot_method) struct hotspot_method elided = {};

			buf_add_text(&elided.name, FRAME_ELIDED);
			ret->names[ret->count++] = intern(names, &elided);
			i = SYMBOLS_MAX_FRAMES - ret->count;
		}
	}
	return hotspot_site_holds(vm, head, &site);
}

static bool read_frame(struct hotspot_names *names, struct hotspot_vm *vm,
		       struct hotspot_frame frame, struct hotspot_chain *ret)
{
	uint64_t kind = frame.head >> HOTSPOT_KIND_SHIFT, value = frame.head & HOTSPOT_VALUE_MASK;
	AUTO(hotspot_method) struct hotspot_method read = {};

	if (kind >= HOTSPOT_COMPILED)
		return read_compiled(names, vm, frame.head, ret);
	if (kind == HOTSPOT_STUB ? !hotspot_name_stub(vm, value, &read.name) :
				   !frame.fingerprint || hotspot_name_method(vm, value, &read) !=
								 frame.fingerprint)
		return false;
	ret->names[ret->count++] = intern(names, &read);
	return true;
}

static bool recall_frame(struct hotspot_names *names, const struct hotspot_process *process,
			 struct hotspot_frame frame, struct hotspot_chain *ret)
{
	/* With room for its map to double. */
	if (generation_bytes(&names->newer) + map_bytes(&names->newer.by_key) >=
	    HOTSPOT_NAMES_BUDGET / 2 - KIB(256))
		turn(names, clock_monotonic());
	return recall(names, key_of(&process->vm, frame.head, frame.fingerprint), ret);
}

bool hotspot_names_know(struct hotspot_names *names, const struct hotspot_process *process,
			struct hotspot_frame frame)
{
	struct hotspot_chain chain;

	return recall_frame(names, process, frame, &chain);
}

void hotspot_names_learn(struct hotspot_names *names, struct hotspot_process *process,
			 struct hotspot_frame frame)
{
	struct hotspot_vm *vm = &process->vm;
	struct hotspot_chain chain = {};

	if (hotspot_names_know(names, process, frame) ||
	    !allowance_left(&process->allowance, clock_monotonic()))
		return;
	vm->failed = false;
	vm->reads = 0;
	if (!read_frame(names, vm, frame, &chain))
		chain.count = 0;
	put(names, key_of(vm, frame.head, frame.fingerprint), chain.names,
	    chain.count * sizeof(*chain.names));
	allowance_pay(&process->allowance, (int64_t)vm->reads * READ_COST);
}

void hotspot_names_name(struct hotspot_names *names, struct hotspot_process *process,
			struct hotspot_frame frame, struct profile *profile,
			struct named_offset *ret)
{
	struct hotspot_chain chain;

	if (!recall_frame(names, process, frame, &chain) || !chain.count)
		return;
	ret->naming = NAMING_NAMED;
	ret->count = chain.count;
	for (size_t i = 0; i < chain.count; i++) {
		struct frame named = interned_frame(use(names, chain.names[i]));

		ret->frames[i] = profile_frame(profile, &named);
	}
}

void hotspot_names_trim(struct hotspot_names *names, int64_t now)
{
	if (!names->turned || now - names->turned > ID_CACHE_LIFETIME)
		turn(names, now);
}

size_t hotspot_names_bytes(const struct hotspot_names *names)
{
	return generation_bytes(&names->newer) + generation_bytes(&names->older);
}

void hotspot_names_free(struct hotspot_names *names)
{
	turn(names, 0);
	turn(names, 0);
}
