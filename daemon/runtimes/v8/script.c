#include "runtimes/v8/script.h"

#include "base/text.h"
#include "runtimes/v8/source.h"

#define MAX_PATH    1024
#define MAX_SOURCE  MIB(32) /* characters */
#define BLOCK	    4096
#define READ_BLOCKS 16

/* Then come the line at the start of each block, the methods, the path and the classes' names. */
struct v8_script {
	uint32_t has_source;
	uint32_t blocks, methods;
	uint32_t lines[];
};

static const struct v8_method *methods_of(const struct v8_script *script)
{
	return (const struct v8_method *)(script->lines + script->blocks);
}

bool v8_script_has_source(const struct v8_script *script)
{
	return script->has_source;
}

const char *v8_script_path(const struct v8_script *script)
{
	return (const char *)(methods_of(script) + script->methods);
}

static struct v8_text source_of(struct v8_heap *heap, uint64_t object)
{
	return v8_flat_text(heap, v8_member(heap, object, heap->file->constants.script_source));
}

static uint32_t count_lines(const uint16_t *units, size_t count)
{
	uint32_t lines = 0;

	for (size_t i = 0; i < count; i++)
		lines += units[i] == '\n';
	return lines;
}

static void scan(struct v8_heap *heap, uint64_t object, struct v8_source *source, struct buf *lines)
{
	struct v8_text text = source_of(heap, object);
	AUTO_FREE uint16_t *units = xcalloc((size_t)READ_BLOCKS * BLOCK, sizeof(*units));
	uint32_t line = 1;

	if (text.length > MAX_SOURCE)
		return;
	for (uint32_t from = 0; from < text.length && !heap->failed; from += READ_BLOCKS * BLOCK) {
		uint32_t count = MIN(text.length - from, READ_BLOCKS * BLOCK);

		v8_read_text(heap, text, from, count, units);
		v8_source_add(source, units, count);
		for (uint32_t at = 0; at < count; at += BLOCK) {
			buf_add(lines, &line, sizeof(line));
			line += count_lines(units + at, MIN(count - at, BLOCK));
		}
	}
	v8_source_finish(source);
	heap->failed |= source_of(heap, object).address != text.address;
}

/* A module is named by a URL, whose query often only defeats a cache. */
static void read_path(struct v8_heap *heap, uint64_t object, struct buf *out)
{
	AUTO(buf) struct buf name = {};

	v8_add_string(heap, v8_member(heap, object, heap->file->constants.script_name), MAX_PATH,
		      &name);

	const char *path = text_after(buf_text(&name), "file://");

	if (path)
		buf_add(out, path, strcspn(path, "?#"));
	else if (text_after(name.data, "data:"))
		buf_add_text(out, "<data>");
	else
		buf_add_text(out, name.size ? name.data : "<eval>");
}

void v8_script_read(struct v8_heap *heap, uint64_t object, bool with_source, struct buf *out)
{
	AUTO(v8_source) struct v8_source source = {};
	AUTO(buf) struct buf lines = {};
	AUTO(buf) struct buf path = {};
	AUTO(buf) struct buf again = {};

	read_path(heap, object, &path);
	if (with_source)
		scan(heap, object, &source, &lines);
	read_path(heap, object, &again);
	heap->failed |= !text_equal(buf_text(&path), buf_text(&again));

	struct v8_script head = { with_source, lines.size / sizeof(uint32_t),
				  source.methods.count };

	buf_add(out, &head, sizeof(head));
	buf_add(out, lines.data, lines.size);
	buf_add(out, source.methods.items, source.methods.count * sizeof(struct v8_method));
	buf_add_string(out, path.data);
	buf_add(out, source.class_names.data, source.class_names.size);
}

static int compare_position(const void *position, const void *method)
{
	return COMPARE(*(const uint32_t *)position, ((const struct v8_method *)method)->position);
}

const char *v8_script_class(const struct v8_script *script, uint32_t position)
{
	const char *path = v8_script_path(script);
	const struct v8_method *method = bsearch(&position, methods_of(script), script->methods,
						 sizeof(*method), compare_position);

	return method ? path + strlen(path) + 1 + method->class_name : NULL;
}

uint32_t v8_script_line(const struct v8_script *script, struct v8_heap *heap, uint64_t object,
			uint32_t position)
{
	uint16_t units[BLOCK];

	if (position / BLOCK >= script->blocks)
		return 0;
	v8_read_text(heap, source_of(heap, object), position - position % BLOCK, position % BLOCK,
		     units);
	return script->lines[position / BLOCK] + count_lines(units, position % BLOCK);
}
