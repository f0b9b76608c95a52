#include "runtimes/erlang/code.h"

#include "base/text.h"
#include "runtimes/erlang/file.h"
#include "runtimes/memory_window.h"
#include "runtimes/script_names.h"

#define MAX_VARIABLES MIB(2)
#define MAX_ITEMS     (1 << 20) /* modules, functions in one, or lines in one of those */
#define MAX_TRIES     64	/* of variables that look like a table */
#define MAX_PATH      1024

#define ATOM_PAGE 1024

enum {
	RANGE_SIZE = 16,
	HEADER_LINES = 72, /* BeamCodeHeader, which starts with its count of functions */
	INFO_MODULE = 16,  /* ErtsCodeInfo, in which the name and the arity follow */
	LINES_WIDTH = 8,   /* BeamCodeLineTab, which starts with the files' names */
	LINES_PLACES = 16, /* each a file's number over a line */
	LINES_STARTS = 24, /* for each function, where the addresses of its lines start */
	ATOM_LENGTH = 24,
	ATOM_NAME = 32,
	SHORT_BINARY_BYTES = 16, /* ErlHeapBits */
	LONG_BINARY_BASE = 8,	 /* ErlSubBits: the address of its bytes, with two flags in it */
};

/* Tags of terms. */
#define TAG_MASK    3
#define TAG_LIST    1
#define POINTER	    (~7ULL)
#define ATOM_SHIFT  6
#define ATOM_TAG    0x0b
#define SMALL_SHIFT 4

#define LINE_BITS 24
/* From this release on, an atom's name is a binary. */
#define NAMES_IN_BINARIES 28
#define SHORT_BINARY_MAX  64

struct erlang_reading {
	struct memory_window memory;
	const struct erlang_file *file;
	uint64_t atoms;
};

static uint64_t word(struct erlang_reading *reading, uint64_t address)
{
	return window_word(&reading->memory, address);
}

/* Of a long one, it keeps the start. */
static void read_atom(struct erlang_reading *reading, uint64_t term,
		      struct script_function *function, enum script_part part)
{
	uint64_t index = term >> ATOM_SHIFT;
	uint64_t page = word(reading, word(reading, reading->atoms) + index / ATOM_PAGE * 8);
	uint64_t atom = word(reading, page + index % ATOM_PAGE * 8);
	uint32_t size =
		MIN(window_number(&reading->memory, atom + ATOM_LENGTH, 2), SCRIPT_TEXT_MAX);
	uint64_t name = word(reading, atom + ATOM_NAME);

	if (reading->file->release >= NAMES_IN_BINARIES)
		name = size <= SHORT_BINARY_MAX ?
			       (name & POINTER) + SHORT_BINARY_BYTES :
			       word(reading, (name & POINTER) + LONG_BINARY_BASE) & ~3ULL;
	function->sizes[part] = size;
	reading->memory.failed |=
		term % (1 << ATOM_SHIFT) != ATOM_TAG ||
		!runtime_read(reading->memory.process, name, function->texts[part], size);
}

/* It is a list of characters. */
static void read_path(struct erlang_reading *reading, uint64_t list,
		      struct script_function *function)
{
	AUTO(buf) struct buf path = {};

	while ((list & TAG_MASK) == TAG_LIST && path.size < MAX_PATH) {
		/* The cells usually lie in a row, the last one first. */
		uint64_t cell = list & POINTER, near = cell & ~(WINDOW_SIZE - 1ULL);

		word(reading, near);

		uint64_t character = word(reading, cell) >> SMALL_SHIFT;

		utf8_add(&path,
			 character && character < 0x110000 ? character : REPLACEMENT_CHARACTER);
		list = word(reading, cell + 8);
	}
	script_function_set(function, SCRIPT_FILE, buf_text(&path));
}

/* In an array whose items start with addresses in order: the last that is at most `address`, or -1.
 */
static int64_t search(struct erlang_reading *reading, uint64_t array, uint64_t count, size_t stride,
		      uint64_t address)
{
	uint64_t low = 0, high = count <= MAX_ITEMS ? count : 0;

	while (low < high && !reading->memory.failed) {
		uint64_t middle = low + (high - low) / 2;

		if (word(reading, array + middle * stride) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return (int64_t)low - 1;
}

static uint32_t read_place(struct erlang_reading *reading, uint64_t lines, uint64_t entry)
{
	uint64_t width = window_number(&reading->memory, lines + LINES_WIDTH, 4) == 2 ? 2 : 4;
	uint64_t index = (entry - word(reading, lines + LINES_STARTS)) / 8;

	return window_number(&reading->memory, word(reading, lines + LINES_PLACES) + index * width,
			     width);
}

/* A function's file is that of its first line. Gives the running line, if it is in that file. */
static uint32_t read_lines(struct erlang_reading *reading, uint64_t lines, uint64_t number,
			   uint64_t address, struct script_function *function)
{
	uint64_t first = word(reading, lines + LINES_STARTS + number * 8);
	uint64_t count = (word(reading, lines + LINES_STARTS + number * 8 + 8) - first) / 8;

	if (!count)
		return 0;

	uint32_t start = read_place(reading, lines, first);
	int64_t entry = search(reading, first, count, 8, address);
	uint32_t place = entry < 0 ? start : read_place(reading, lines, first + entry * 8);

	function->line = start % (1 << LINE_BITS);
	read_path(reading, word(reading, word(reading, lines) + (start >> LINE_BITS) * 8ULL),
		  function);
	return place >> LINE_BITS == start >> LINE_BITS ? place % (1 << LINE_BITS) : 0;
}

/* A list that is out of date may have a module that has gone, so the module's own table decides. */
static bool look_up_in(struct erlang_reading *reading, uint64_t list, uint64_t address,
		       struct script_function *function, uint32_t *line)
{
	uint64_t ranges = word(reading, list);
	int64_t module = search(reading, ranges, word(reading, list + 8), RANGE_SIZE, address);

	if (module < 0 || address >= word(reading, ranges + module * RANGE_SIZE + 8))
		return false;

	uint64_t header = word(reading, ranges + module * RANGE_SIZE);
	uint64_t count = word(reading, header), lines = word(reading, header + HEADER_LINES);
	uint64_t functions = header + reading->file->header_functions;
	int64_t number = search(reading, functions, count, 8, address);

	if (number < 0 || address >= word(reading, functions + number * 8 + 8))
		return false;

	uint64_t info = word(reading, functions + number * 8) + INFO_MODULE;
	uint64_t scope = word(reading, info), name = word(reading, info + 8);

	*function = (struct script_function){ .flags = (uint8_t)word(reading, info + 16) };
	read_atom(reading, scope, function, SCRIPT_SCOPE);
	read_atom(reading, name, function, SCRIPT_NAME);
	*line = lines ? read_lines(reading, lines, number, address, function) : 0;
	return !reading->memory.failed;
}

enum erlang_lookup erlang_look_up(const struct runtime_process *process,
				  const struct erlang_tables *tables, uint64_t address,
				  struct script_function *function, uint32_t *line)
{
	struct erlang_reading reading = { .memory.process = process,
					  .file = process->file->data,
					  .atoms = tables->atoms };
	bool failed = false;

	for (uint64_t i = 0; i < ERLANG_LISTS; i++) {
		window_reset(&reading.memory);
		if (look_up_in(&reading, tables->modules + i * ERLANG_LIST_SIZE, address, function,
			       line))
			return ERLANG_FOUND;
		failed |= reading.memory.failed;
	}
	return failed ? ERLANG_UNREADABLE : ERLANG_IN_NO_MODULE;
}

/* Each list remembers one of its own items, where its next search starts. */
static bool are_lists(const uint64_t *words)
{
	for (const uint64_t *list = words; list < words + ERLANG_LISTS * ERLANG_LIST_SIZE / 8;
	     list += ERLANG_LIST_SIZE / 8) {
		if (!list[1] || list[1] > list[2] || list[2] > MAX_ITEMS || list[0] < USER_PAGE ||
		    list[3] - list[0] >= list[1] * RANGE_SIZE || (list[3] - list[0]) % RANGE_SIZE)
			return false;
	}
	return true;
}

/* Before the table come its room, its limit and its count. */
static bool could_be_atom_table(const uint64_t *words)
{
	uint32_t room = words[-2] >> 32, limit = words[-1], count = words[-1] >> 32;

	return room % ATOM_PAGE == 0 && room - count < ATOM_PAGE && count && count <= limit;
}

static bool is_atom_table(const struct runtime_process *process, uint64_t address)
{
	struct erlang_reading reading = { .memory.process = process,
					  .file = process->file->data,
					  .atoms = address };
	struct script_function atoms = {};

	read_atom(&reading, ATOM_TAG, &atoms, SCRIPT_SCOPE);
	read_atom(&reading, 1 << ATOM_SHIFT | ATOM_TAG, &atoms, SCRIPT_NAME);
	return !reading.memory.failed && memcmp(atoms.texts[SCRIPT_SCOPE], "false", 6) == 0 &&
	       memcmp(atoms.texts[SCRIPT_NAME], "true", 5) == 0;
}

/* Other variables can look like the lists while a machine starts, but lead to no function. */
static bool lead_to_a_function(const struct runtime_process *process,
			       const struct erlang_tables *tables)
{
	struct erlang_reading reading = { .memory.process = process, .file = process->file->data };
	uint64_t header = word(&reading, word(&reading, tables->modules));
	uint64_t first = word(&reading, header + reading.file->header_functions);
	struct script_function function;
	uint32_t line;

	return !reading.memory.failed &&
	       erlang_look_up(process, tables, first, &function, &line) == ERLANG_FOUND;
}

bool erlang_find_tables(const struct runtime_process *process, struct erlang_tables *ret)
{
	const struct erlang_file *file = process->file->data;
	size_t count = MIN(file->variables_size, MAX_VARIABLES) / 8;
	AUTO_FREE uint64_t *words = xcalloc(count + ERLANG_LISTS * ERLANG_LIST_SIZE / 8, 8);
	uint64_t start = process->bias + file->variables;
	struct erlang_tables found = {};
	int tries = MAX_TRIES;

	if (!runtime_read(process, start, words, count * 8))
		return false;
	for (size_t i = 2; i < count && tries && !found.atoms; i++) {
		if (!could_be_atom_table(words + i))
			continue;
		tries--;
		if (is_atom_table(process, start + i * 8))
			found.atoms = start + i * 8;
	}
	for (size_t i = 0; i < count && tries && found.atoms; i++) {
		if (!are_lists(words + i))
			continue;
		tries--;
		found.modules = start + i * 8;
		if (lead_to_a_function(process, &found)) {
			*ret = found;
			return true;
		}
	}
	return false;
}
