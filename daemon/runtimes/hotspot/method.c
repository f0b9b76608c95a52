#include "runtimes/hotspot/method.h"

#include "base/text.h"
#include "languages/java_names.h"
#include "runtimes/hotspot/line_table.h"

#define MAX_SYMBOL    400
#define MAX_STUB_NAME 80

#define MAX_SIBLINGS   4096
#define ARRAY_ITEMS_AT 8 /* in an Array<Method *>, after its length */

/* The addresses of what a Method leads to. */
struct method_parts {
	uint64_t constant, pool, class, class_name;
	uint64_t name_index; /* in the pool */
};

static bool is_name(const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if ((uint8_t)text[i] < ' ' || (uint8_t)text[i] >= 0xf0)
			return false;
	}
	return length > 0;
}

static bool read_symbol(struct hotspot_vm *vm, uint64_t symbol, char text[static MAX_SYMBOL + 1])
{
	size_t length = hotspot_member(vm, symbol, VM_SYMBOL_LENGTH, 2);

	length = MIN(length, MAX_SYMBOL);
	text[length] = '\0';
	if (!hotspot_read(vm, symbol + vm->facts[VM_SYMBOL_BODY], text, length) ||
	    !is_name(text, length))
		return false;
	jvm_join_surrogates(text);
	return true;
}

static uint64_t pool_entry(struct hotspot_vm *vm, uint64_t pool, uint64_t index)
{
	return hotspot_number(vm, pool + vm->facts[VM_SIZEOF_POOL] + 8 * index, 8);
}

/* A class's methods are sorted by name and numbered in that order, so overloads are neighbours. */
static bool is_overloaded(struct hotspot_vm *vm, uint64_t class, uint64_t constant, uint64_t name)
{
	if (!hotspot_knows(vm, VM_CLASS_METHODS) || !hotspot_knows(vm, VM_CONST_NUMBER))
		return false;

	uint64_t methods = hotspot_member(vm, class, VM_CLASS_METHODS, 8);
	uint64_t count = hotspot_number(vm, methods, 4);
	uint64_t number = hotspot_member(vm, constant, VM_CONST_NUMBER, 2);

	for (uint64_t i = number ? number - 1 : 1; i <= number + 1 && i < count; i += 2) {
		uint64_t method = hotspot_number(vm, methods + ARRAY_ITEMS_AT + 8 * i, 8);
		uint64_t other = hotspot_member(vm, method, VM_METHOD_CONST, 8);

		if (other != constant && hotspot_member(vm, other, VM_CONST_NAME, 2) == name)
			return true;
	}
	return false;
}

static uint32_t hash_signature(struct hotspot_vm *vm, uint64_t pool, uint64_t constant)
{
	char text[MAX_SYMBOL + 1];

	if (!hotspot_knows(vm, VM_CONST_SIGNATURE) ||
	    !read_symbol(vm,
			 pool_entry(vm, pool, hotspot_member(vm, constant, VM_CONST_SIGNATURE, 2)),
			 text))
		return 0;
	return jvm_hash_signature(text);
}

/* How many lambdas of the same name and signature have lower numbers. javac counts through the
 * whole class, so a lambda that is added anywhere changes the numbers, but only these change the
 * rank. */
static uint32_t rank_lambda(struct hotspot_vm *vm, const struct method_parts *parts,
			    const char *name, int64_t number)
{
	if (!hotspot_knows(vm, VM_CLASS_METHODS) || !hotspot_knows(vm, VM_CONST_SIGNATURE))
		return 0;

	uint64_t array = hotspot_member(vm, parts->class, VM_CLASS_METHODS, 8);
	uint64_t signature = hotspot_member(vm, parts->constant, VM_CONST_SIGNATURE, 2);
	uint64_t count = MIN(hotspot_number(vm, array, 4), MAX_SIBLINGS);
	AUTO_FREE uint64_t *methods = xcalloc(count + 1, sizeof(*methods));
	char text[MAX_SYMBOL + 1];
	uint32_t rank = 0;

	hotspot_read(vm, array + ARRAY_ITEMS_AT, methods, count * sizeof(*methods));
	for (size_t i = 0; i < count && !vm->failed; i++) {
		uint64_t other = hotspot_member(vm, methods[i], VM_METHOD_CONST, 8);

		if (hotspot_member(vm, other, VM_CONST_SIGNATURE, 2) == signature &&
		    read_symbol(vm,
				pool_entry(vm, parts->pool,
					   hotspot_member(vm, other, VM_CONST_NAME, 2)),
				text))
			rank += jvm_unnumber_lambda(text) < number && text_equal(text, name);
	}
	return rank;
}

/* As com/shop/Cart.java. A generated class has none. */
static void add_file(struct hotspot_vm *vm, uint64_t pool, uint64_t class, const char *class_name,
		     struct buf *out)
{
	const char *slash = memrchr(class_name, '/', jvm_stable_length(class_name));
	char text[MAX_SYMBOL + 1];
	uint64_t index = 0;

	if (hotspot_knows(vm, VM_POOL_SOURCE))
		index = hotspot_member(vm, pool, VM_POOL_SOURCE, 2);
	else if (hotspot_knows(vm, VM_CLASS_SOURCE))
		index = hotspot_member(vm, class, VM_CLASS_SOURCE, 2);
	if (index && !class_name[jvm_stable_length(class_name)] &&
	    read_symbol(vm, pool_entry(vm, pool, index), text))
		buf_printf(out, "%.*s%s", slash ? (int)(slash + 1 - class_name) : 0, class_name,
			   text);
}

static struct method_parts find_parts(struct hotspot_vm *vm, uint64_t method)
{
	struct method_parts parts = { .constant = hotspot_member(vm, method, VM_METHOD_CONST, 8) };

	parts.pool = hotspot_member(vm, parts.constant, VM_CONST_POOL, 8);
	parts.name_index = hotspot_member(vm, parts.constant, VM_CONST_NAME, 2);
	parts.class = hotspot_member(vm, parts.pool, VM_POOL_CLASS, 8);
	parts.class_name = hotspot_member(vm, parts.class, VM_CLASS_NAME, 8);
	return parts;
}

static uint64_t read_mark(struct hotspot_vm *vm, const struct method_parts *parts)
{
	uint16_t hash =
		hotspot_number(vm, parts->class_name + vm->description.layout.symbol_hash, 2);

	return vm->failed ? 0 : hotspot_mark(parts->class_name, hash, parts->name_index);
}

uint64_t hotspot_mark_method(struct hotspot_vm *vm, uint64_t method, uint64_t bytecode)
{
	struct method_parts parts = find_parts(vm, method);
	uint16_t size = bytecode ? hotspot_member(vm, parts.constant, VM_CONST_CODE_SIZE, 2) : 0;
	uint64_t mark = read_mark(vm, &parts);

	return mark ? mark | hotspot_place(bytecode, parts.constant + vm->facts[VM_SIZEOF_CONST],
					   size) :
		      0;
}

uint64_t hotspot_name_method(struct hotspot_vm *vm, uint64_t method, struct hotspot_method *out)
{
	char class_text[MAX_SYMBOL + 1], text[MAX_SYMBOL + 1];
	struct method_parts parts = find_parts(vm, method);

	if (!read_symbol(vm, pool_entry(vm, parts.pool, parts.name_index), text) ||
	    !read_symbol(vm, parts.class_name, class_text))
		return 0;
	add_file(vm, parts.pool, parts.class, class_text, &out->file);
	hotspot_read_lines(vm, parts.constant, &out->lines);
	out->line = hotspot_line_at(cursor_over(out->lines.data, out->lines.size), 0);

	int64_t lambda = jvm_unnumber_lambda(text);

	if (lambda >= 0)
		out->twin = hash_signature(vm, parts.pool, parts.constant) +
			    rank_lambda(vm, &parts, text, lambda);
	else if (is_overloaded(vm, parts.class, parts.constant, parts.name_index))
		out->twin = hash_signature(vm, parts.pool, parts.constant);
	jvm_add_class_name(&out->name, class_text);
	buf_printf(&out->name, ".%s", text);
	/* Last, so that it vouches for the rest. */
	return read_mark(vm, &parts);
}

void hotspot_method_free(struct hotspot_method *method)
{
	buf_free(&method->name);
	buf_free(&method->file);
	buf_free(&method->lines);
}

bool hotspot_name_stub(struct hotspot_vm *vm, uint64_t name, struct buf *out)
{
	char text[MAX_STUB_NAME];

	hotspot_string(vm, name, text, sizeof(text));
	if (vm->failed || !is_name(text, strlen(text)))
		return false;
	/* These are split among blobs by when they are made, and those for foreign calls are named
	 * by their signatures. */
	if (text_after(text, "StubRoutines") || text_after(text, "upcall_stub"))
		text[strcspn(text, " (")] = '\0';
	buf_printf(out, "[%s]", text);
	return true;
}
