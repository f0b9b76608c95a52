#include "runtimes/v8/script.h"

#include "base/text.h"
#include "runtimes/v8/source.h"

#define MAX_PATH     1024
#define MAX_SOURCE   MIB(32) /* characters */
#define BLOCK	     4096
#define MAX_PREAMBLE 16 /* V8 takes `async (x) =>` to start at its first word */
#define READ_SIZE    MIB(1)

/* Then come the line at the start of each block, the methods, the starts, the path and the classes'
 * names. */
struct v8_script {
	uint32_t has_source;
	uint32_t blocks, methods, starts, names_size;
	uint32_t lines[];
};

static const struct v8_method *methods_of(const struct v8_script *script)
{
	return (const struct v8_method *)(script->lines + script->blocks);
}

static const struct v8_start *starts_of(const struct v8_script *script)
{
	return (const struct v8_start *)(methods_of(script) + script->methods);
}

bool v8_script_has_source(const struct v8_script *script)
{
	return script->has_source;
}

const char *v8_script_path(const struct v8_script *script)
{
	return (const char *)(starts_of(script) + script->starts);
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

/* In a worker. The request is the width of a character, and then the text. The reply is a blob of
 * each block's line, blobs of the methods and of the starts, and the classes' names. */
static int scan(struct cursor text, UNUSED int files[WORKER_FILES], struct buf *reply,
		UNUSED struct error *err)
{
	AUTO(v8_source) struct v8_source source = {};
	AUTO(buf) struct buf lines = {};
	bool wide = cursor_u8(&text) == sizeof(uint16_t);

	for (uint32_t line = 1; cursor_left(&text);) {
		uint16_t units[BLOCK];
		size_t count = 0;

		while (count < BLOCK && cursor_left(&text))
			units[count++] = wide ? cursor_u16(&text) : cursor_u8(&text);
		v8_source_add(&source, units, count);
		buf_add(&lines, &line, sizeof(line));
		line += count_lines(units, count);
	}
	v8_source_finish(&source);
	buf_add_blob(reply, lines.data, lines.size);
	buf_add_blob(reply, source.methods.items, source.methods.count * sizeof(struct v8_method));
	buf_add_blob(reply, source.starts.items, source.starts.count * sizeof(struct v8_start));
	buf_add(reply, source.class_names.data, source.class_names.size);
	return 0;
}

static size_t read_source(struct v8_heap *heap, uint64_t object, struct buf *scanned)
{
	struct v8_text text = source_of(heap, object);
	size_t size = (size_t)text.length * text.width;
	AUTO(buf) struct buf request = {};

	if (!size || text.length > MAX_SOURCE)
		return 0;
	buf_add_char(&request, (char)text.width);
	for (size_t piece; request.size <= size && !heap->failed; request.size += piece) {
		piece = MIN(size + 1 - request.size, READ_SIZE);
		v8_read(heap, text.address + request.size - 1, buf_reserve(&request, piece), piece);
	}
	heap->failed |= source_of(heap, object).address != text.address;
	if (!heap->failed)
		runtime_parse(heap->process, scan, cursor_over(request.data, request.size),
			      scanned);
	return size;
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

size_t v8_script_read(struct v8_heap *heap, uint64_t object, bool with_source, struct buf *out)
{
	AUTO(buf) struct buf scanned = {};
	AUTO(buf) struct buf path = {};
	AUTO(buf) struct buf again = {};

	read_path(heap, object, &path);

	size_t size = with_source ? read_source(heap, object, &scanned) : 0;

	read_path(heap, object, &again);
	heap->failed |= !text_equal(buf_text(&path), buf_text(&again));

	struct cursor reply = cursor_over(scanned.data, scanned.size);
	struct cursor lines = cursor_blob(&reply), methods = cursor_blob(&reply);
	struct cursor starts = cursor_blob(&reply);
	struct v8_script head = { with_source, cursor_left(&lines) / sizeof(uint32_t),
				  cursor_left(&methods) / sizeof(struct v8_method),
				  cursor_left(&starts) / sizeof(struct v8_start),
				  cursor_left(&reply) };

	buf_add(out, &head, sizeof(head));
	buf_add(out, lines.at, head.blocks * sizeof(uint32_t));
	buf_add(out, methods.at, head.methods * sizeof(struct v8_method));
	buf_add(out, starts.at, head.starts * sizeof(struct v8_start));
	buf_add_string(out, path.data);
	buf_add(out, reply.at, head.names_size);
	buf_add_char(out, '\0');
	return size;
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

	return method && method->class_name < script->names_size ?
		       path + strlen(path) + 1 + method->class_name :
		       NULL;
}

uint32_t v8_script_twin(const struct v8_script *script, uint32_t position, bool is_anonymous)
{
	const struct v8_start *starts = starts_of(script);
	uint32_t low = 0, high = script->starts;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (starts[middle].position < position)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == script->starts || starts[low].position - position > MAX_PREAMBLE)
		return 0;
	return is_anonymous || starts[low].mark & V8_HAS_TWIN ? starts[low].mark & ~V8_HAS_TWIN : 0;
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

bool v8_script_has_text(struct v8_heap *heap, uint64_t object, uint32_t end, const char *text)
{
	struct v8_text source = source_of(heap, object);
	size_t length = strlen(text);
	uint16_t units[BLOCK];

	if (length > MIN(end, BLOCK) || end > source.length)
		return false;
	v8_read_text(heap, source, end - length, length, units);
	for (size_t i = 0; i < length; i++) {
		if (units[i] != (uint8_t)text[i])
			return false;
	}
	return !heap->failed;
}
