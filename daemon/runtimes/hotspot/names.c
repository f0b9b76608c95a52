#include "runtimes/hotspot/names.h"

#include "runtimes/hotspot/line_table.h"
#include "runtimes/hotspot/method.h"
#include "runtimes/hotspot/nmethod.h"

/* A process is charged by the read, and not by the clock, which a busy machine would run down. */
#define READ_COST MICROSECOND

#define FRAME_ELIDED "[more inlined]"
#define METHOD_KEY   1ULL /* set in the key of a method, and not in that of a chain */

/* A method is kept under a hash of all this, so that processes share it. */
struct known_method {
	uint32_t line, twin;
	uint32_t lines_size, name_size;
	char data[]; /* its table of lines, its name and its file */
};

/* A frame's methods, outermost first, or none if it could not be read. */
struct hotspot_chain {
	size_t count;
	struct hotspot_link {
		uint64_t method; /* its hash */
		uint32_t at;
	} links[SYMBOLS_MAX_FRAMES];
};

struct hotspot_naming {
	struct id_cache *names;
	uint64_t image, secret;
	int64_t now;
	/* Those of the chain that was recalled last. */
	const struct known_method *methods[SYMBOLS_MAX_FRAMES];
};

static void put(struct hotspot_naming *naming, uint64_t key, const void *data, size_t size)
{
	id_cache_make_room(naming->names);
	memcpy(id_cache_put(naming->names, NULL, key, size, naming->now), data, size);
}

static uint64_t intern(struct hotspot_naming *naming, struct hotspot_method *method)
{
	struct known_method head = { method->line, method->twin, method->lines.size,
				     method->name.size + 1 };
	AUTO(buf) struct buf bytes = {};

	buf_add(&bytes, &head, sizeof(head));
	buf_add(&bytes, method->lines.data, method->lines.size);
	buf_add(&bytes, buf_text(&method->name), head.name_size);
	buf_add_string(&bytes, buf_text(&method->file));

	uint64_t key = hash_bytes(bytes.data, bytes.size, naming->secret) | METHOD_KEY;

	if (!id_cache_use(naming->names, key, naming->now))
		put(naming, key, bytes.data, bytes.size);
	return key;
}

static uint32_t line_at(const struct known_method *method, uint32_t bytecode)
{
	return bytecode == HOTSPOT_NO_BYTECODE ?
		       0 :
		       hotspot_line_at(cursor_over(method->data, method->lines_size), bytecode);
}

static uint64_t key_of(const struct hotspot_naming *naming, uint64_t a, uint64_t b)
{
	return hash_bytes((uint64_t[]){ a, b }, 2 * sizeof(uint64_t),
			  naming->image ^ naming->secret) &
	       ~METHOD_KEY;
}

static uint64_t frame_key(const struct hotspot_naming *naming, struct hotspot_frame frame)
{
	return key_of(naming, frame.head, frame.mark & ~HOTSPOT_PLACE_MASK);
}

static void keep(struct hotspot_naming *naming, uint64_t key, const struct hotspot_chain *chain)
{
	put(naming, key, chain,
	    offsetof(struct hotspot_chain, links) + chain->count * sizeof(*chain->links));
}

/* Returns false unless the chain is there with all of its methods. */
static bool recall(struct hotspot_naming *naming, uint64_t key, struct hotspot_chain *ret)
{
	const size_t *kept = id_cache_use(naming->names, key, naming->now);

	if (!kept || *kept > SYMBOLS_MAX_FRAMES)
		return false;
	memcpy(ret, kept, offsetof(struct hotspot_chain, links) + *kept * sizeof(*ret->links));
	for (size_t i = 0; i < ret->count; i++) {
		naming->methods[i] = id_cache_use(naming->names, ret->links[i].method, naming->now);
		if (!naming->methods[i])
			return false;
	}
	return true;
}

static bool read_interpreted(struct hotspot_naming *naming, struct hotspot_vm *vm,
			     struct hotspot_frame frame, struct hotspot_chain *ret)
{
	AUTO(hotspot_method) struct hotspot_method read = {};
	uint64_t mark = hotspot_name_method(vm, frame.head & HOTSPOT_VALUE_MASK, &read);

	if (!mark || mark != (frame.mark & ~HOTSPOT_PLACE_MASK))
		return false;
	ret->links[ret->count++] = (struct hotspot_link){ .method = intern(naming, &read) };
	return true;
}

/* A Method keeps its address for as long as the nmethod lasts. Returns its hash, and leaves it
 * first in `naming->methods`; or 0 if it cannot be read. */
static uint64_t name_inlined(struct hotspot_naming *naming, struct hotspot_vm *vm, uint64_t head,
			     uint64_t method)
{
	uint64_t key = key_of(naming, head >> 32 & HOTSPOT_ID_MASK, method);
	struct hotspot_chain chain;

	if (recall(naming, key, &chain) && chain.count)
		return chain.links[0].method;

	struct hotspot_frame alone = { hotspot_head(HOTSPOT_INTERPRETED, method),
				       hotspot_mark_method(vm, method, 0) };

	if (!recall(naming, frame_key(naming, alone), &chain) || !chain.count) {
		chain.count = 0;
		if (!read_interpreted(naming, vm, alone, &chain))
			return 0;
		keep(naming, frame_key(naming, alone), &chain);
	}
	keep(naming, key, &chain);
	return recall(naming, key, &chain) ? chain.links[0].method : 0;
}

/* Between two points, the line is sure only if there is no other between theirs. */
static uint32_t innermost_line(const struct known_method *method, uint32_t since, uint32_t until)
{
	uint32_t line = line_at(method, until);

	return since == until || line - line_at(method, since) <= 1 ? line : 0;
}

/* Of too long a chain, the compiled method and the innermost ones are kept. */
static bool read_compiled(struct hotspot_naming *naming, struct hotspot_vm *vm, uint64_t head,
			  struct hotspot_chain *ret)
{
	struct hotspot_site site;
	const struct hotspot_scopes *scopes = &site.scopes;

	if (!hotspot_read_site(vm, head, &site))
		return false;
	for (size_t i = 0; i < scopes->count; i++) {
		uint64_t method = name_inlined(naming, vm, head, scopes->items[i].method);
		uint32_t bytecode = scopes->items[i].bytecode;

		if (!method)
			return false;
		ret->links[ret->count++] = (struct hotspot_link){
			method, i + 1 < scopes->count ?
					line_at(naming->methods[0], bytecode) :
					innermost_line(naming->methods[0], scopes->since, bytecode)
		};
		if (i == 0 && scopes->count > SYMBOLS_MAX_FRAMES) {
			AUTO(hotspot_method) struct hotspot_method elided = {};

			buf_add_text(&elided.name, FRAME_ELIDED);
			ret->links[ret->count++] =
				(struct hotspot_link){ .method = intern(naming, &elided) };
			i = scopes->count - (SYMBOLS_MAX_FRAMES - ret->count) - 1;
		}
	}
	return hotspot_site_holds(vm, head, &site);
}

static bool read_frame(struct hotspot_naming *naming, struct hotspot_vm *vm,
		       struct hotspot_frame frame, struct hotspot_chain *ret)
{
	uint64_t kind = frame.head >> HOTSPOT_KIND_SHIFT;
	AUTO(hotspot_method) struct hotspot_method stub = {};

	if (kind >= HOTSPOT_COMPILED)
		return read_compiled(naming, vm, frame.head, ret);
	if (kind == HOTSPOT_INTERPRETED)
		return read_interpreted(naming, vm, frame, ret);
	if (!hotspot_name_stub(vm, frame.head & HOTSPOT_VALUE_MASK, &stub.name))
		return false;
	ret->links[ret->count++] = (struct hotspot_link){ .method = intern(naming, &stub) };
	return true;
}

static struct hotspot_naming naming_for(struct id_cache *names,
					const struct hotspot_process *process)
{
	return (struct hotspot_naming){ names, process->vm.process->image, process->secret,
					.now = clock_monotonic() };
}

bool hotspot_names_know(struct id_cache *names, const struct hotspot_process *process,
			struct hotspot_frame frame)
{
	struct hotspot_naming naming = naming_for(names, process);
	struct hotspot_chain chain;

	return recall(&naming, frame_key(&naming, frame), &chain);
}

void hotspot_names_learn(struct id_cache *names, struct hotspot_process *process,
			 struct hotspot_frame frame)
{
	struct hotspot_naming naming = naming_for(names, process);
	struct hotspot_vm *vm = &process->vm;
	struct hotspot_chain chain;

	if (recall(&naming, frame_key(&naming, frame), &chain) ||
	    !allowance_left(&process->allowance, naming.now))
		return;
	vm->failed = false;
	vm->reads = 0;
	chain.count = 0;
	if (!read_frame(&naming, vm, frame, &chain))
		chain.count = 0;
	keep(&naming, frame_key(&naming, frame), &chain);
	allowance_pay(&process->allowance, (int64_t)vm->reads * READ_COST);
}

/* Inlined or not, a method is one kind of frame: that changes from tier to tier. */
void hotspot_names_name(struct id_cache *names, const struct hotspot_process *process,
			struct hotspot_frame frame, struct profile *profile,
			struct named_offset *ret)
{
	struct hotspot_naming naming = naming_for(names, process);
	uint32_t place = frame.mark & HOTSPOT_PLACE_MASK;
	struct hotspot_chain chain;

	if (!recall(&naming, frame_key(&naming, frame), &chain) || !chain.count)
		return;
	ret->naming = NAMING_NAMED;
	ret->count = chain.count;
	for (size_t i = 0; i < chain.count; i++) {
		const struct known_method *method = naming.methods[i];
		const char *name = method->data + method->lines_size;
		struct frame named = {
			.name = name,
			.file = name[method->name_size] ? name + method->name_size : NULL,
			.line = method->line,
			.kind = FRAME_JIT,
			.twin = method->twin,
			.at = place ? line_at(method, place - 1) : chain.links[i].at,
		};

		ret->frames[i] = profile_frame(profile, &named);
	}
}
