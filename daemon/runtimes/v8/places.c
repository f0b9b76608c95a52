#include "runtimes/v8/places.h"

#define STEPS_A_MARK 32

/* A step is how far the position and the line move, and the file if that changes. A mark is a place
 * in full, so that a search need read only the steps that follow one. */
struct place_mark {
	uint32_t position, file, line;
	uint32_t steps; /* the offset of the next */
};

struct place_rename {
	uint32_t what, was, name;
};

struct place_parts {
	uint32_t only_file;
	struct cursor marks, steps, renames, text;
};

uint32_t v8_places_add_text(struct v8_places_writer *writer, const char *text)
{
	uint32_t number = writer->text.size + 1;

	buf_add_string(&writer->text, text);
	return number;
}

void v8_places_add(struct v8_places_writer *writer, uint32_t position, uint32_t file, uint32_t line)
{
	if (position < writer->position || (file == writer->file && line == writer->line))
		return;
	if (writer->count++ % STEPS_A_MARK == 0) {
		buf_add(&writer->marks,
			&(struct place_mark){ position, file, line, writer->steps.size },
			sizeof(struct place_mark));
	} else {
		buf_add_varint(&writer->steps, position - writer->position);
		buf_add_zigzag(&writer->steps,
			       ((int64_t)line - writer->line) * 2 + (file != writer->file));
		if (file != writer->file)
			buf_add_varint(&writer->steps, file);
	}
	if (file)
		writer->only_file =
			!writer->only_file || writer->only_file == file ? file : UINT32_MAX;
	writer->position = position;
	writer->file = file;
	writer->line = line;
}

void v8_places_add_rename(struct v8_places_writer *writer, uint32_t what, uint32_t was,
			  uint32_t name)
{
	buf_add(&writer->renames, &(struct place_rename){ what, was, name },
		sizeof(struct place_rename));
}

void v8_places_write(const struct v8_places_writer *writer, struct buf *out)
{
	buf_add_varint(out, writer->only_file);
	buf_add_blob(out, writer->marks.data, writer->marks.size);
	buf_add_blob(out, writer->steps.data, writer->steps.size);
	buf_add_blob(out, writer->renames.data, writer->renames.size);
	buf_add_blob(out, writer->text.data, writer->text.size);
}

void v8_places_writer_free(struct v8_places_writer *writer)
{
	buf_free(&writer->marks);
	buf_free(&writer->steps);
	buf_free(&writer->renames);
	buf_free(&writer->text);
}

static struct place_parts parts_of(struct cursor table)
{
	struct place_parts parts = { .only_file = cursor_varint(&table) };

	parts.marks = cursor_blob(&table);
	parts.steps = cursor_blob(&table);
	parts.renames = cursor_blob(&table);
	parts.text = cursor_blob(&table);
	return parts;
}

static const char *text_of(struct cursor text, uint32_t number)
{
	cursor_seek(&text, number - 1ULL);

	const char *found = cursor_string(&text);

	return *found && text.at - (const uint8_t *)found <= V8_MAX_PATH ? found : NULL;
}

/* The rows are sorted by the number that each starts with. Reads the last one in which that is at
 * most `key`, and leaves `rows` after it. Gives zeroes if there is none. */
static void read_last_row(struct cursor *rows, uint32_t key, void *row, size_t size)
{
	size_t low = 0, high = cursor_left(rows) / size;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		cursor_seek(rows, middle * size);
		if (cursor_u32(rows) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	cursor_seek(rows, (low - 1) * size);
	cursor_read(rows, row, size);
}

struct v8_place v8_places_find(struct cursor table, uint32_t position)
{
	struct place_parts parts = parts_of(table);
	struct place_mark at;

	read_last_row(&parts.marks, position, &at, sizeof(at));
	cursor_seek(&parts.steps, at.steps);
	for (int i = 1; i < STEPS_A_MARK && cursor_left(&parts.steps) && !parts.marks.failed; i++) {
		at.position += cursor_varint(&parts.steps);
		if (at.position > position)
			break;

		int64_t move = cursor_zigzag(&parts.steps);

		at.line += (uint32_t)(move >> 1);
		at.file = move & 1 ? cursor_varint(&parts.steps) : at.file;
	}
	return (struct v8_place){ text_of(parts.text, at.file), at.line };
}

const char *v8_places_only_file(struct cursor table)
{
	struct place_parts parts = parts_of(table);

	return text_of(parts.text, parts.only_file);
}

const char *v8_places_original_name(struct cursor table, uint32_t what, const char *name)
{
	struct place_parts parts = parts_of(table);
	struct place_rename rename;

	read_last_row(&parts.renames, what, &rename, sizeof(rename));
	return rename.what == what && rename.was == v8_name_hash_text(name) ?
		       text_of(parts.text, rename.name) :
		       NULL;
}
