#include "runtimes/python/objects.h"

#include "base/text.h"
#include "runtimes/memory_pieces.h"

#define OBJECT_TYPE	 8
#define TYPE_NAME	 24
#define TYPE_BASIC_SIZE	 32
#define TYPE_FLAGS	 168
#define TYPE_DICT_OFFSET 288
#define DICT_KEYS	 32
#define DICT_VALUES	 40

#define HAS_INLINE_VALUES (1 << 2) /* from 3.13 */
#define HAS_MANAGED_DICT  (1 << 4) /* from 3.11 */
#define VALUES_ARE_VALID  3	   /* a byte before the values, from 3.13 */

#define MAX_NAME    32
#define MAX_ENTRIES 32768
#define MAX_CACHED  4096

static const struct {
	const char *name;
	enum python_type type;
} known_types[] = {
	{ "dict", PYTHON_DICT },
	{ "set", PYTHON_SET },
	{ "NoneType", PYTHON_NONE },
	{ "coroutine", PYTHON_COROUTINE },
	{ "generator", PYTHON_COROUTINE },
	{ "async_generator", PYTHON_COROUTINE },
	{ "coroutine_wrapper", PYTHON_WRAPPER },
	{ "async_generator_asend", PYTHON_WRAPPER },
	{ "async_generator_athrow", PYTHON_WRAPPER },
	{ "_asyncio.Task", PYTHON_TASKS },
	{ "_GatheringFuture", PYTHON_TASKS },
};

void python_heap_forget(struct python_heap *heap)
{
	map_free(&heap->types);
	map_free(&heap->entries);
}

static void remember(struct map *cache, uint64_t key, uint64_t value)
{
	if (cache->count < MAX_CACHED)
		map_insert(cache, key, NULL)->value = value;
}

static enum python_type read_type(struct python_heap *heap, uint64_t type)
{
	uint64_t address = python_word(heap, type, TYPE_NAME);
	char name[MAX_NAME] = {};

	for (size_t i = 0; i < sizeof(name) - 1 && (i == 0 || name[i - 1]); i++)
		name[i] = (char)window_number(&heap->window, address + i, 1);
	for (size_t i = 0; i < ARRAY_SIZE(known_types); i++)
		if (text_equal(name, known_types[i].name))
			return known_types[i].type;
	return PYTHON_OTHER;
}

enum python_type python_type_of(struct python_heap *heap, uint64_t object)
{
	uint64_t type = python_word(heap, object, OBJECT_TYPE);
	const struct map_entry *known = map_find(&heap->types, type);
	enum python_type found = known ? known->value : read_type(heap, type);

	if (!known && !heap->window.failed)
		remember(&heap->types, type, found);
	return found;
}

bool python_text_is(struct python_heap *heap, uint64_t object, const char *text)
{
	uint64_t start = object + heap->file->description.layout.text_ascii;

	for (size_t i = 0; i <= strlen(text); i++)
		if (window_number(&heap->window, start + i, 1) != (uint8_t)text[i])
			return false;
	return true;
}

/* The entries of a PyDictKeysObject. Each ends with its key and its value. */
struct dict_entries {
	uint64_t address, count, size;
};

static struct dict_entries entries_of(struct python_heap *heap, uint64_t keys)
{
	struct memory_window *window = &heap->window;
	uint64_t head = window_word(window, keys + 8);

	/* `head` is the number of slots in the index, or from 3.11 holds the log of its size in
	 * bytes, and whether entries do without a hash. */
	if (heap->file->minor < 11)
		return (struct dict_entries){ keys + 40 +
						      head * (head <= 0xff   ? 1 :
							      head <= 0xffff ? 2 :
									       4),
					      window_word(window, keys + 32), 24 };
	return (struct dict_entries){ keys + 32 + (1ULL << (head >> 8 & 31)),
				      window_word(window, keys + 24), head >> 16 & 0xff ? 16 : 24 };
}

/* A string's hash is salted, so the keys' own characters are compared. Returns the entry's number,
 * or `count` if there is none. */
static uint64_t search(struct python_heap *heap, struct dict_entries entries, const char *key)
{
	size_t size = strlen(key) + 1, words = entries.size / sizeof(uint64_t), found = 0;
	AUTO_FREE uint64_t *table = xcalloc(entries.count + 1, entries.size);
	AUTO_FREE char *texts = xcalloc(entries.count + 1, size);
	AUTO_FREE piece_vec pieces = {};

	if (!runtime_read(heap->window.process, entries.address, table,
			  entries.count * entries.size))
		return entries.count;
	for (size_t i = 0; i < entries.count; i++) {
		uint64_t text = table[(i + 1) * words - 2];

		if (text)
			vec_push(&pieces, (struct memory_piece){
						  text + heap->file->description.layout.text_ascii,
						  texts + i * size, size });
	}
	runtime_read_pieces(heap->window.process, pieces.items, pieces.count);
	while (found < entries.count && memcmp(texts + found * size, key, size) != 0)
		found++;
	return found;
}

/* `values` is the address of the first, or 0 if the entries hold them. */
static uint64_t look_up(struct python_heap *heap, uint64_t keys, uint64_t values, const char *key)
{
	struct dict_entries entries = entries_of(heap, keys);
	uint64_t id = hash_string(key, hash_bytes(&entries, sizeof(entries), 0)), index;
	const struct map_entry *known = map_find(&heap->entries, id);

	if (heap->window.failed || entries.count > MAX_ENTRIES)
		return 0;
	index = known ? known->value : search(heap, entries, key);
	remember(&heap->entries, id, index);
	if (index >= entries.count)
		return 0;
	return window_word(&heap->window, values ?
						  values + index * sizeof(uint64_t) :
						  entries.address + (index + 1) * entries.size - 8);
}

uint64_t python_item(struct python_heap *heap, uint64_t dict, const char *key)
{
	if (!dict || python_type_of(heap, dict) != PYTHON_DICT)
		return 0;

	uint64_t keys = python_word(heap, dict, DICT_KEYS);
	uint64_t values = python_word(heap, dict, DICT_VALUES);

	return look_up(heap, keys, values && heap->file->minor >= 13 ? values + 8 : values, key);
}

/* From 3.11 an object need have no dictionary: its class has the keys, and it has only values. */
static uint64_t bare_values(struct python_heap *heap, uint64_t object, uint64_t type,
			    uint64_t flags)
{
	struct memory_window *window = &heap->window;
	uint64_t values;

	if (heap->file->minor == 11)
		return window_word(window, object - 32);
	if (heap->file->minor == 12) {
		values = window_word(window, object - 24);
		return values & 1 ? values + 1 : 0;
	}
	if (!(flags & HAS_INLINE_VALUES))
		return 0;
	values = object + python_word(heap, type, TYPE_BASIC_SIZE);
	return window_number(window, values + VALUES_ARE_VALID, 1) ? values + 8 : 0;
}

static size_t shared_keys_offset(unsigned int minor)
{
	return minor >= 15 ? 888 : minor >= 12 ? 880 : 872; /* ht_cached_keys */
}

uint64_t python_attribute(struct python_heap *heap, uint64_t object, const char *name)
{
	if (!object)
		return 0;

	uint64_t type = python_word(heap, object, OBJECT_TYPE);
	uint64_t flags = python_word(heap, type, TYPE_FLAGS), values;
	int64_t dict_at = (int64_t)python_word(heap, type, TYPE_DICT_OFFSET);

	if (heap->file->minor < 11 || !(flags & HAS_MANAGED_DICT))
		return dict_at > 0 ? python_item(heap, window_word(&heap->window, object + dict_at),
						 name) :
				     0;
	values = bare_values(heap, object, type, flags);
	if (values)
		return look_up(heap, python_word(heap, type, shared_keys_offset(heap->file->minor)),
			       values, name);
	dict_at = heap->file->free_threaded ? -8 : -24;
	return python_item(heap, window_word(&heap->window, object + dict_at), name);
}
