#include "runtimes/hotspot/method.h"

#include <ctype.h>

#include "base/text.h"
#include "runtimes/hotspot/coded.h"

#define MAX_SYMBOL    400
#define MAX_STUB_NAME 80

#define HAS_LINES	1 /* in a ConstMethod's flags */
#define LONG_LINE_ENTRY 0xff
#define ARRAY_ITEMS_AT	8 /* in an Array<Method *>, after its length */

/* What follows one of these in a generated class's name is a counter, a hash or random. */
static const char *const generated[] = {
	"$$Lambda",
	"$Proxy",
	"GeneratedMethodAccessor",
	"GeneratedConstructorAccessor",
	"GeneratedSerializationConstructorAccessor",
	"CGLIB",
	"$HibernateProxy",
	"$ByteBuddy",
	"$MockitoMock",
	"ByGuice",
};

static size_t stable_length(const char *name)
{
	const char *hidden = strstr(name, "+0x") ?: strstr(name, "/0x");
	size_t length = hidden ? (size_t)(hidden - name) : strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(generated); i++) {
		const char *found = strstr(name, generated[i]);
		const char *rest = found ? found + strlen(generated[i]) : "";

		/* A nested class may be called Proxy too, so only a number tells that one. */
		if (isdigit((unsigned char)*rest) ||
		    (*rest == '$' && !text_equal(generated[i], "$Proxy")))
			length = MIN(length, (size_t)(rest - name));
	}
	return length;
}

void jvm_add_class_name(struct buf *out, const char *name)
{
	const char *end = name + stable_length(name);
	/* Each class loader's proxies get a package with a number of its own. */
	const char *number =
		text_after(name, "jdk/proxy") ?: text_after(name, "com/sun/proxy/jdk/proxy");

	if (number && isdigit((unsigned char)*number)) {
		buf_add_text(out, "jdk.proxy");
		name = number + strspn(number, "0123456789");
	}
	for (; name < end; name++)
		buf_add_char(out, *name == '/' ? '.' : *name);
}

/* The VM writes a character beyond the first plane as two surrogates, of three bytes each. */
static void join_surrogates(char *text)
{
	for (uint8_t *at = (uint8_t *)text; (at = (uint8_t *)strchr((char *)at, 0xed)); at++) {
		if (strnlen((char *)at, 6) < 6 || (at[1] & 0xf0) != 0xa0 || at[3] != 0xed ||
		    (at[4] & 0xf0) != 0xb0)
			continue;

		uint32_t plane = (at[1] & 0xf) + 1;

		at[0] = 0xf0 | plane >> 2;
		at[1] = 0x80 | (plane & 3) << 4 | (at[2] >> 2 & 0xf);
		at[2] = 0x80 | (at[2] & 3) << 4 | (at[4] & 0xf);
		memmove(at + 3, at + 5, strlen((char *)at + 5) + 1);
	}
}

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
	join_surrogates(text);
	return true;
}

static uint64_t pool_entry(struct hotspot_vm *vm, uint64_t pool, uint64_t index)
{
	return hotspot_number(vm, pool + vm->facts[VM_SIZEOF_POOL] + 8 * index, 8);
}

/* The table of lines follows the bytecodes. An entry is one byte, with the line in its low three
 * bits, or else two signed numbers of which the line is the second. */
static uint32_t read_first_line(struct hotspot_vm *vm, uint64_t constant)
{
	uint8_t entry[1 + 2 * HOTSPOT_MAX_CODED];
	struct cursor numbers = cursor_over(entry + 1, sizeof(entry) - 1);

	if (!hotspot_knows(vm, VM_CONST_FLAGS) || !hotspot_knows(vm, VM_CONST_CODE_SIZE) ||
	    !hotspot_knows(vm, VM_SIZEOF_CONST) ||
	    !(hotspot_member(vm, constant, VM_CONST_FLAGS, 1) & HAS_LINES))
		return 0;
	hotspot_read(vm,
		     constant + vm->facts[VM_SIZEOF_CONST] +
			     hotspot_member(vm, constant, VM_CONST_CODE_SIZE, 2),
		     entry, sizeof(entry));
	if (entry[0] != LONG_LINE_ENTRY)
		return entry[0] & 7;
	hotspot_take_coded(vm, &numbers);
	return hotspot_take_coded(vm, &numbers) >> 1;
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
	return (uint32_t)hash_string(text, 0) ?: 1;
}

/* As com/shop/Cart.java. A generated class has none. */
static void add_file(struct hotspot_vm *vm, uint64_t pool, uint64_t class, const char *class_name,
		     struct buf *out)
{
	const char *slash = memrchr(class_name, '/', stable_length(class_name));
	char text[MAX_SYMBOL + 1];
	uint64_t index = 0;

	if (hotspot_knows(vm, VM_POOL_SOURCE))
		index = hotspot_member(vm, pool, VM_POOL_SOURCE, 2);
	else if (hotspot_knows(vm, VM_CLASS_SOURCE))
		index = hotspot_member(vm, class, VM_CLASS_SOURCE, 2);
	if (index && !class_name[stable_length(class_name)] &&
	    read_symbol(vm, pool_entry(vm, pool, index), text))
		buf_printf(out, "%.*s%s", slash ? (int)(slash + 1 - class_name) : 0, class_name,
			   text);
}

uint64_t hotspot_name_method(struct hotspot_vm *vm, uint64_t method, struct hotspot_method *out)
{
	char class_text[MAX_SYMBOL + 1], text[MAX_SYMBOL + 1];
	uint64_t constant = hotspot_member(vm, method, VM_METHOD_CONST, 8);
	uint64_t pool = hotspot_member(vm, constant, VM_CONST_POOL, 8);
	uint64_t index = hotspot_member(vm, constant, VM_CONST_NAME, 2);
	uint64_t class = hotspot_member(vm, pool, VM_POOL_CLASS, 8);
	uint64_t class_name = hotspot_member(vm, class, VM_CLASS_NAME, 8);

	if (!read_symbol(vm, pool_entry(vm, pool, index), text) ||
	    !read_symbol(vm, class_name, class_text))
		return 0;
	add_file(vm, pool, class, class_text, &out->file);
	out->line = read_first_line(vm, constant);
	if (is_overloaded(vm, class, constant, index))
		out->twin = hash_signature(vm, pool, constant);

	/* Last, so that it vouches for the rest. */
	uint16_t hash = hotspot_number(vm, class_name + vm->description.layout.symbol_hash, 2);

	if (vm->failed)
		return 0;
	jvm_add_class_name(&out->name, class_text);
	buf_printf(&out->name, ".%s", text);
	return hotspot_fingerprint(class_name, hash, index);
}

void hotspot_method_free(struct hotspot_method *method)
{
	buf_free(&method->name);
	buf_free(&method->file);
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
