#include "runtimes/ruby/function.h"

#include "base/text.h"
#include "runtimes/script_names.h"

#define DEFINITION_TYPE	   15
#define DEFINITION_IN_RUBY 0
#define BODY_OF_BLOCK	   2

/* A body's table of catches has an entry for each of its blocks, for `break`. */
#define CATCHES_START 4
#define CATCH_SIZE    32
#define CATCH_ISEQ    8
#define CATCH_BREAK   9
#define MAX_CATCHES   256
#define MAX_NESTING   4
#define BY_LINE	      (1U << 16)

static uint32_t first_line(struct ruby_heap *heap, uint64_t body)
{
	int32_t line = (int32_t)window_number(&heap->memory, body + RUBY_BODY_LINE, sizeof(line));

	return MAX(line, 0) >> (heap->release->version == 301); /* there, an Integer */
}

/* Which of its parent's blocks it is, which few edits change. A lambda literal has no entry, and
 * goes by its distance from the parent's start. */
static uint32_t place_in(struct ruby_heap *heap, uint64_t parent, uint64_t body)
{
	struct memory_window *memory = &heap->memory;
	uint64_t catches = window_word(memory, parent + heap->release->body_catches);
	uint32_t count = catches ? window_number(memory, catches, sizeof(count)) : 0, place = 0;

	for (uint64_t i = 0; i < MIN(count, MAX_CATCHES); i++) {
		uint64_t entry = catches + CATCHES_START + i * CATCH_SIZE;

		if (window_number(memory, entry, sizeof(uint32_t)) != CATCH_BREAK)
			continue;

		uint64_t iseq = window_word(memory, entry + CATCH_ISEQ);

		if (iseq && window_word(memory, iseq + RUBY_ISEQ_BODY) == body)
			return place;
		place += iseq != 0;
	}
	return BY_LINE + first_line(heap, body) - first_line(heap, parent);
}

/* All the blocks at one depth of a method have the same label. */
static uint32_t find_twin(struct ruby_heap *heap, uint64_t body)
{
	struct memory_window *memory = &heap->memory;
	uint32_t twin = 0;

	for (int i = 0; i < MAX_NESTING && window_number(memory, body, 4) == BODY_OF_BLOCK; i++) {
		uint64_t iseq = window_word(memory, body + heap->release->body_catches + 8);
		uint64_t parent = window_word(memory, iseq + RUBY_ISEQ_BODY);

		twin = twin * 1021 + place_in(heap, parent, body);
		body = parent;
	}
	return twin;
}

/* Tilt and Rails compile a template to a method such as __tilt_1600 or _cart_html_erb__3816_940.
 * The numbers differ in each thread or process. */
static void drop_template_numbers(struct buf *name)
{
	const char *text = buf_text(name);
	size_t end = name->size;

	while (end && strchr("0123456789_", text[end - 1]))
		end--;
	if (text_after(text, "__tilt_") ||
	    (*text == '_' && end && text_after(text + end, "__") && name->size - end > 8))
		name->size = end;
}

/* The class goes between "block in " and the method's name. Within define_method, a label names
 * where the block was written, which need not be in that class. */
static void add_label(struct ruby_heap *heap, const struct ruby_function *function,
		      struct buf *scope, struct buf *name)
{
	struct memory_window *memory = &heap->memory;
	AUTO(buf) struct buf label = {};

	ruby_add_string(heap, function->label, &label);
	ruby_add_string(heap, window_word(memory, function->body + RUBY_BODY_BASE_LABEL), name);
	if (!text_ends_with(buf_text(&label), buf_text(name)))
		name->size = 0;
	buf_add(scope, label.data, label.size - MIN(name->size, label.size));
	if (function->definition && name->size &&
	    (window_number(memory, function->definition, 1) & DEFINITION_TYPE) ==
		    DEFINITION_IN_RUBY)
		ruby_add_owner(heap, function->owner, scope);
}

/* RubyGems' `require` has its path within "<internal:" and ">", to keep it out of warnings. */
static void add_file(struct ruby_heap *heap, uint64_t path, struct buf *file)
{
	AUTO(buf) struct buf text = {};

	ruby_add_path(heap, path, &text);

	const char *within = text_after(buf_text(&text), "<internal:");

	if (within && *within == '/')
		buf_add(file, within, strcspn(within, ">"));
	else
		buf_add_text(file, buf_text(&text));
}

bool ruby_read_function(struct ruby_heap *heap, const struct ruby_function *function,
			struct script_function *ret)
{
	struct memory_window *memory = &heap->memory;
	AUTO(buf) struct buf scope = {};
	AUTO(buf) struct buf name = {};
	AUTO(buf) struct buf file = {};

	*ret = (struct script_function){};
	if (!function->body || (function->is_defined && function->name)) {
		ruby_add_owner(heap, function->owner, &scope);
		ruby_add_symbol(heap, function->name, &name);
	} else {
		add_label(heap, function, &scope, &name);
		ret->flags = find_twin(heap, function->body);
	}
	if (function->body) {
		drop_template_numbers(&name);
		add_file(heap, function->path, &file);
		ret->line = first_line(heap, function->body);
		memory->size = 0; /* so as to see whether it has been freed meanwhile */
		memory->failed |=
			window_word(memory, function->body + RUBY_BODY_LABEL) != function->label;
	} else {
		buf_add_text(&file, RUBY_C_FILE);
	}
	script_function_set(ret, SCRIPT_SCOPE, buf_text(&scope));
	script_function_set(ret, SCRIPT_NAME, buf_text(&name));
	script_function_set(ret, SCRIPT_FILE, buf_text(&file));
	return !memory->failed;
}
