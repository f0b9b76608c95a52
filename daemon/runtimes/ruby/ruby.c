#include "runtimes/ruby/ruby.h"

#include "runtimes/ruby/function.h"
#include "runtimes/ruby/stack.h"
#include "runtimes/script_names.h"
#include "runtimes/script_process.h"

struct ruby_process {
	struct id_share names, ids;
	uint64_t symbols;    /* the address of ruby_global_symbols */
	int64_t next_search; /* for that */
};

static uint32_t spell(const struct script_texts *function, struct buf *name)
{
	buf_printf(name, "%s%s", function->scope, function->name);
	return function->flags;
}

/* BPF's id for a function holds in one process. It leads to the id of its names, which all share.
 */
static struct id_cache ids = { .budget = MIB(6) };
static struct script_names names = { spell, .cache.budget = MIB(4),
				     .sharing.caches = { &names.cache, &ids } };

static struct ruby_heap open_heap(struct runtime_process *process, int64_t now)
{
	struct ruby_file *file = process->file->data;
	struct ruby_process *ruby = process->data;
	struct ruby_heap heap = { .memory.process = process, .release = &file->release };

	if (!ruby->symbols && now >= ruby->next_search) {
		ruby_find_symbols(&heap, (struct file_range){ file->data.start + process->bias,
							      file->data.size });
		ruby->symbols = heap.symbols;
		ruby->next_search = now + 20 * MILLISECOND;
	}
	heap.symbols = ruby->symbols;
	return heap;
}

static void receive(struct runtime_process *process, const void *data, size_t size)
{
	const struct ruby_file *file = process->file->data;
	struct ruby_process *ruby = process->data ?: xcalloc(1, sizeof(*ruby));
	const struct ruby_function *sent = data;
	int64_t now = clock_monotonic();
	struct script_function function;

	process->data = ruby;
	if (size != sizeof(*sent))
		return;

	const uint64_t *known = id_cache_use(&ids, sent->id, now);

	if (known ? id_cache_use(&names.cache, *known, now) != NULL :
		    !id_cache_admits(&ids, &ruby->ids, now))
		return;

	struct ruby_heap heap = open_heap(process, now);

	if (!ruby_read_function(&heap, sent, &function))
		return;
	function.id =
		script_id(hash_bytes(&function, sizeof(function), file->description.script.secret));
	script_names_add(&names, &ruby->names, &function, sizeof(function));
	*(uint64_t *)id_cache_put(&ids, &ruby->ids, sent->id, sizeof(uint64_t), now) = function.id;
}

static void name_frame(struct runtime_process *process, struct stack_frame *frame,
		       struct profile *profile)
{
	uint64_t head = frame->value, id = head >> SCRIPT_LINE_BITS & ~RUBY_ENDS_RUN;
	const uint64_t *known = id_cache_use(&ids, id, clock_monotonic());

	if (id == RUBY_COLLECTING || id == RUBY_ASLEEP)
		frame->named = (struct named_offset){ .naming = NAMING_NAMED };
	if (!known)
		return;
	frame->value = script_head(*known, head & SCRIPT_FAR);
	script_names_name(&names, process, frame, profile);
	frame->value = head;
}

static void end_bucket(UNUSED struct runtime_process *process)
{
	script_names_trim(&names);
	id_cache_trim(&ids, clock_monotonic());
}

const struct runtime ruby_runtime = {
	.id = RUNTIME_RUBY,
	.name = "ruby",
	.loop = "rb_vm_exec",
	.frames_beside_jit = true,
	.file_size = sizeof(struct ruby_file),
	.recognise = ruby_recognise,
	.describe_file = script_describe_file,
	.description_size = sizeof(struct ruby_description),
	.sharing = &names.sharing,
	.describe = script_describe,
	.forget_process = script_forget_process,
	.receive = receive,
	.name_frame = name_frame,
	.tidy_stack = ruby_tidy_stack,
	.end_bucket = end_bucket,
};
