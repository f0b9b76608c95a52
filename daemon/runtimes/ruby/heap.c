#include "runtimes/ruby/heap.h"

#include <ctype.h>

#include "base/text.h"

#define MAX_STRING     1024
#define MAX_DATA_BYTES KIB(256)
#define MAX_CANDIDATES 64

enum ruby_type { TYPE_CLASS = 2, TYPE_MODULE = 3, TYPE_STRING = 5, TYPE_ARRAY = 7 };

#define FLAGS_TYPE   0x1f
#define FLAG_FROZEN  (1 << 11)
#define STRING_APART (1 << 13) /* its bytes are not in the object itself */
#define ARRAY_WITHIN (1 << 13)

/* rb_symbols_t: the highest serial number, and an array of arrays of a string and a symbol for
 * each.
 */
#define SYMBOLS_IDS	 16
#define SYMBOLS_A_PIECE	 512
#define SYMBOLS_AT_LEAST 1000
#define SYMBOLS_AT_MOST	 (1 << 26)
#define ID_SCOPE_BITS	 4

/* Before 3.3, a class's name is one of its first few instance variables. */
#define VARIABLES_SEARCHED 4

/* 0 for a value that is no object. */
static uint64_t flags_of(struct ruby_heap *heap, uint64_t object)
{
	return object >= USER_PAGE && object % 8 == 0 ? window_word(&heap->memory, object) : 0;
}

static uint64_t expect(struct ruby_heap *heap, uint64_t object, enum ruby_type type)
{
	uint64_t flags = flags_of(heap, object);

	heap->memory.failed |= (flags & FLAGS_TYPE) != type;
	return flags;
}

void ruby_add_string(struct ruby_heap *heap, uint64_t string, struct buf *out)
{
	struct memory_window *memory = &heap->memory;
	uint64_t flags = expect(heap, string, TYPE_STRING);
	uint64_t size = window_word(memory, string + 16), start = string + 24;

	if (flags & STRING_APART) {
		start = window_word(memory, start);
	} else if (heap->release->version == 301) {
		size = flags >> 14 & 31;
		start = string + 16;
	}
	memory->failed |= size > MIB(1);
	for (uint64_t i = size - MIN(size, MAX_STRING); i < size && !memory->failed; i++)
		buf_add_char(out, (char)window_number(memory, start + i, 1));
}

static uint64_t array_item(struct ruby_heap *heap, uint64_t array, uint64_t index)
{
	struct memory_window *memory = &heap->memory;
	uint64_t flags = expect(heap, array, TYPE_ARRAY);
	uint64_t count = flags >> 15 & (heap->release->version == 301 ? 3 : 127);
	uint64_t items = array + 16;

	if (!(flags & ARRAY_WITHIN)) {
		count = window_word(memory, array + 16);
		items = window_word(memory, array + 32);
	}
	memory->failed |= index >= count;
	return window_word(memory, items + 8 * index);
}

void ruby_add_symbol(struct ruby_heap *heap, uint64_t id, struct buf *out)
{
	uint64_t serial = id > heap->release->last_operator ? id >> ID_SCOPE_BITS : id;
	uint64_t piece = array_item(heap, window_word(&heap->memory, heap->symbols + SYMBOLS_IDS),
				    serial / SYMBOLS_A_PIECE);

	ruby_add_string(heap, array_item(heap, piece, serial % SYMBOLS_A_PIECE * 2), out);
}

void ruby_add_path(struct ruby_heap *heap, uint64_t path, struct buf *out)
{
	if ((flags_of(heap, path) & FLAGS_TYPE) == TYPE_ARRAY) {
		uint64_t absolute = array_item(heap, path, 1);

		path = flags_of(heap, absolute) ? absolute : array_item(heap, path, 0);
	}
	ruby_add_string(heap, path, out);
}

/* 3.1 keeps them in an st_table, and 3.2 in an array. */
static uint64_t class_variable(struct ruby_heap *heap, uint64_t class, uint64_t index)
{
	struct memory_window *memory = &heap->memory;
	bool in_table = heap->release->version == 301;
	uint64_t all =
		window_word(memory, in_table ? window_word(memory, class + 24) + 8 : class + 32);

	if (!all || !in_table)
		return all ? window_word(memory, all + 8 * index) : 0;
	if (index >= window_word(memory, all + 40))
		return 0;
	return window_word(memory, window_word(memory, all + 48) + 24 * index + 16);
}

static bool is_module(uint64_t flags)
{
	return (flags & FLAGS_TYPE) == TYPE_CLASS || (flags & FLAGS_TYPE) == TYPE_MODULE;
}

/* A class within one that has no name has a path such as "#<Class:0x7f00>::Line". */
static bool add_if_constant(struct ruby_heap *heap, uint64_t value, struct buf *out)
{
	AUTO(buf) struct buf name = {};

	if ((flags_of(heap, value) & (FLAGS_TYPE | FLAG_FROZEN)) != (TYPE_STRING | FLAG_FROZEN))
		return false;
	ruby_add_string(heap, value, &name);

	const char *text = buf_text(&name);

	if ((!isupper((unsigned char)*text) && (unsigned char)*text < 0x80) ||
	    strpbrk(text, " #/."))
		return false;
	buf_add_text(out, text);
	return true;
}

static bool add_class_name(struct ruby_heap *heap, uint64_t class, struct buf *out)
{
	if (!is_module(flags_of(heap, class)))
		return false;
	if (heap->release->class_path)
		return add_if_constant(
			heap, window_word(&heap->memory, class + heap->release->class_path), out);
	for (uint64_t i = 0; i < VARIABLES_SEARCHED; i++) {
		if (add_if_constant(heap, class_variable(heap, class, i), out))
			return true;
	}
	return false;
}

/* A class that cannot be read is taken to have no name. */
void ruby_add_owner(struct ruby_heap *heap, uint64_t owner, struct buf *out)
{
	const struct ruby_release *release = heap->release;
	bool had_failed = heap->memory.failed;
	uint64_t flags = flags_of(heap, owner);
	bool is_singleton = (flags & FLAGS_TYPE) == TYPE_CLASS && flags & release->singleton;

	if (is_singleton)
		owner = release->class_attached ?
				window_word(&heap->memory, owner + release->class_attached) :
				class_variable(heap, owner, 0);
	if (add_class_name(heap, owner, out))
		buf_add_char(out, is_singleton ? '.' : '#');
	if (!had_failed)
		window_reset(&heap->memory);
}

/* The ID of an operator of one character is that character. */
static bool knows_plus(struct ruby_heap *heap)
{
	AUTO(buf) struct buf name = {};

	window_reset(&heap->memory);
	ruby_add_symbol(heap, '+', &name);
	return !heap->memory.failed && text_equal(buf_text(&name), "+");
}

void ruby_find_symbols(struct ruby_heap *heap, struct file_range range)
{
	size_t count = MIN(range.size, MAX_DATA_BYTES) / sizeof(uint64_t), tried = 0;
	AUTO_FREE uint64_t *words = xcalloc(count + 1, sizeof(*words));

	if (!runtime_read(heap->memory.process, range.start, words, count * sizeof(*words)))
		count = 0;
	for (size_t i = 0; i + 2 < count && tried < MAX_CANDIDATES; i++) {
		if (words[i] < SYMBOLS_AT_LEAST || words[i] > SYMBOLS_AT_MOST ||
		    words[i + 1] < USER_PAGE || words[i + 2] < USER_PAGE)
			continue;
		tried++;
		heap->symbols = range.start + i * sizeof(*words);
		if (knows_plus(heap))
			return;
	}
	heap->symbols = 0;
	window_reset(&heap->memory);
}
