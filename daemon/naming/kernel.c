#include "naming/kernel.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <malloc.h>

#include "base/text.h"
#include "binary/demangle.h"
#include "bpf/kernel_names.h"
#include "naming/kallsyms.h"

#define MAX_WARM_BYTES MIB(1)
#define MAX_TOKENS     4096

struct kernel_symbols {
	struct kernel_text text;
	int names; /* the BPF map */
	struct bpf_link *module_loads;
	struct map tokens; /* to frames in `memory`; a token's name never changes */
	struct arena memory;
};

int kernel_symbols_new(struct bpf_object *object, struct kernel_symbols **ret, struct error *err)
{
	AUTO(kernel_symbols) struct kernel_symbols *kernel = xcalloc(1, sizeof(*kernel));
	struct bpf_program *counter = bpf_object__find_program_by_name(object, "count_module_load");
	struct kernel_layout layout;
	uint32_t zero = 0;

	kernel->names = bpf_object__find_map_fd_by_name(object, "kernel_names");
	kallsyms_read("/proc/kallsyms", &kernel->text);
	malloc_trim(0);
	/* A kernel built without modules has no such tracepoint. */
	if (counter && access("/proc/modules", F_OK) == 0)
		kernel->module_loads = bpf_program__attach_raw_tracepoint(counter, "module_load");
	layout = (struct kernel_layout){
		.text_start = kernel->text.all.start,
		.text_end = kernel->text.all.end,
		.modules_loaded = kernel->module_loads || access("/proc/modules", F_OK) < 0,
	};
	if (bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, "kernel_layout"), &zero,
				&layout, BPF_ANY) < 0)
		return error_errno(err, "cannot tell the BPF program where the kernel's text is");
	*ret = MOVE(kernel);
	return 0;
}

void kernel_symbols_free(struct kernel_symbols *kernel)
{
	if (!kernel)
		return;
	bpf_link__destroy(kernel->module_loads);
	table_free(kernel->text.table);
	map_free(&kernel->tokens);
	arena_free(&kernel->memory);
	free(kernel);
}

static struct frame *parse_name(struct arena *memory, char *text)
{
	struct frame *frame = arena_alloc(memory, sizeof(*frame));
	char *module = strstr(text, " [");

	frame->kind = FRAME_KERNEL;
	frame->module = text_after(text, "bpf_prog_") ? "bpf" : "vmlinux";
	if (module) {
		*module = '\0';
		frame->module = arena_strndup(memory, module + 2, strcspn(module + 2, "]"));
	}
	frame->name = arena_strndup(memory, text, symbol_stem_length(text));
	return frame;
}

static const struct frame *find_token(struct kernel_symbols *kernel, uint64_t token)
{
	struct frame *frame = map_pointer(&kernel->tokens, token);
	char text[sizeof(struct kernel_name) + 1] = {};

	if (frame || bpf_map_lookup_elem(kernel->names, &token, text) < 0)
		return frame;
	if (kernel->tokens.count >= MAX_TOKENS) {
		map_clear(&kernel->tokens);
		arena_free(&kernel->memory);
	}
	frame = parse_name(&kernel->memory, text);
	map_insert(&kernel->tokens, token, NULL)->pointer = frame;
	return frame;
}

static bool within(struct address_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

struct frame kernel_symbols_find(struct kernel_symbols *kernel, uint64_t word)
{
	const struct frame *token = (int64_t)word > 0 ? find_token(kernel, word) : NULL;
	struct table_match match;

	if (token)
		return *token;
	if (within(kernel->text.all, word)) {
		if (table_warm_bytes(kernel->text.table) > MAX_WARM_BYTES)
			table_cool(kernel->text.table);
		table_find(kernel->text.table, word, &match);
		if (match.count > 0)
			return (struct frame){ .name = match.chain[0].origin.name,
					       .module = "vmlinux",
					       .kind = FRAME_KERNEL };
	}
	return (struct frame){ .name = "[kernel]", .kind = FRAME_KERNEL };
}

bool kernel_symbols_is_scheduler(struct kernel_symbols *kernel, uint64_t word)
{
	static const char *const prefixes[] = { "schedule",    "__schedule",	 "preempt_schedule",
						"io_schedule", "__cond_resched", "_raw_spin_" };
	const char *name;

	if (kernel->text.table)
		return within(kernel->text.scheduler, word) || within(kernel->text.locks, word);
	/* With no addresses to go by, the commonest are known by name. */
	name = kernel_symbols_find(kernel, word).name;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_after(name, prefixes[i]))
			return true;
	return false;
}
