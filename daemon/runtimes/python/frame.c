#include "runtimes/python/frame.h"

#include "bpf/runtimes/python/line_table.h"
#include "runtimes/python/file.h"
#include "runtimes/python/python.h"

#define TABLE_PIECE 1024
#define MAX_TABLE   KIB(128)

struct frame_reading {
	const struct runtime_process *process;
	const struct python_description *python;
	bool failed;
};

struct python_object {
	uint8_t bytes[PYTHON_MAX_OFFSET + sizeof(uint64_t)];
};

static void read_memory(struct frame_reading *reading, uint64_t address, void *into, size_t size)
{
	reading->failed = reading->failed || !runtime_read(reading->process, address, into, size);
	if (reading->failed)
		memset(into, 0, size);
}

static uint64_t read_word(struct frame_reading *reading, uint64_t address)
{
	uint64_t word;

	read_memory(reading, address, &word, sizeof(word));
	return word;
}

static struct python_object read_object(struct frame_reading *reading, uint64_t address,
					size_t size)
{
	struct python_object object = {};

	read_memory(reading, address, object.bytes, MIN(size, sizeof(object.bytes)));
	return object;
}

static uint64_t member(const struct python_object *object, uint32_t offset)
{
	uint64_t word;

	memcpy(&word, object->bytes + MIN(offset, PYTHON_MAX_OFFSET), sizeof(word));
	return word;
}

/* Of a long one, a name keeps its start and a file its end. */
static void read_text(struct frame_reading *reading, uint64_t address, bool is_file,
		      struct python_text *ret)
{
	const struct python_layout *layout = &reading->python->layout;
	struct python_object text = read_object(reading, address, layout->text_state + 4);
	uint32_t state = (uint32_t)member(&text, layout->text_state) >> reading->python->text_shift;
	uint32_t width = state / PYTHON_TEXT_WIDTH_1 % 8;
	uint64_t size = member(&text, layout->text_length) * width;

	reading->failed |= !(state & PYTHON_TEXT_COMPACT) || !width || width & (width - 1);
	ret->width = width;
	ret->size = MIN(size, sizeof(ret->words));
	address += layout->text_ascii + (state & PYTHON_TEXT_ASCII ? 0 : layout->text_wide);
	read_memory(reading, address + (is_file ? size - ret->size : 0), ret->words, ret->size);
}

static uint32_t read_place(struct frame_reading *reading, uint64_t table, int32_t offset)
{
	const struct python_layout *layout = &reading->python->layout;
	struct python_line_search search = { .ahead = offset };
	uint64_t size = read_word(reading, table + layout->text_length);
	uint8_t piece[TABLE_PIECE];

	if (size > MAX_TABLE)
		return 0;
	table += layout->text_length + PYTHON_BYTES_HEAD;
	for (uint64_t i = 0; i < size; i++) {
		if (i % TABLE_PIECE == 0)
			read_memory(reading, table + i, piece, MIN(size - i, TABLE_PIECE));
		if (python_take_line_byte(&search, layout->lines, piece[i % TABLE_PIECE]))
			break;
	}
	return python_place(search.line);
}

size_t python_frame_words(struct runtime_process *process, uint64_t frame, __u64 words[2])
{
	const struct python_file *file = process->file->data;
	const struct python_layout *layout = &file->description.layout;
	struct frame_reading reading = { process, .python = &file->description };
	struct python_object state = read_object(&reading, frame, file->description.frame_size);
	uint64_t address = member(&state, layout->frame_code) & ~(uint64_t)PYTHON_REFERENCE_TAGS;
	struct python_object code = read_object(&reading, address, file->description.code_size);
	uint32_t copy = layout->frame_copy ? member(&state, layout->frame_copy) : 0;
	uint64_t start = address + layout->code_instructions;
	struct python_function function = { .line = (uint32_t)member(&code, layout->code_line) };

	if (copy)
		start = read_word(&reading, python_copy_slot(read_word(&reading, start - 8), copy));

	int32_t offset = python_offset(layout, member(&state, layout->frame_instruction), start);
	uint32_t place = read_place(&reading, member(&code, layout->code_lines), offset);

	read_text(&reading, member(&code, layout->code_name), false, &function.name);
	read_text(&reading, member(&code, layout->code_file), true, &function.file);
	if (reading.failed)
		return 0;
	function.id = python_id(hash_bytes(&function, sizeof(function), file->description.secret));
	python_runtime.receive(process, &function, sizeof(function));
	words[0] = word_make_runtime(python_head(function.id, place), place >= PYTHON_FAR);
	words[1] = place;
	return 1 + (place >= PYTHON_FAR);
}
