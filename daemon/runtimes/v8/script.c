#include "runtimes/v8/script.h"

#include "base/text.h"
#include "runtimes/v8/places.h"

#define MAX_SOURCE   MIB(32) /* characters */
#define MAX_TEXT     4096
#define MAX_PREAMBLE 16 /* V8 takes `async (x) =>` to start at its first word */
#define READ_SIZE    MIB(1)

static const struct v8_method *methods_of(const struct v8_script *script)
{
	return (const struct v8_method *)script->data;
}

static const struct v8_start *starts_of(const struct v8_script *script)
{
	return (const struct v8_start *)(methods_of(script) + script->methods);
}

const char *v8_script_path(const struct v8_script *script)
{
	return (const char *)(starts_of(script) + script->starts);
}

static struct v8_text source_of(struct v8_heap *heap, uint64_t object)
{
	return v8_flat_text(heap, v8_member(heap, object, heap->file->constants.script_source));
}

static size_t scan_source(struct v8_heap *heap, uint64_t object, const char *path,
			  struct buf *reply)
{
	struct v8_text text = source_of(heap, object);
	size_t size = (size_t)text.length * text.width;
	AUTO(buf) struct buf request = {};

	if (!size || text.length > MAX_SOURCE)
		return 0;
	buf_add_string(&request, path);
	buf_add_char(&request, (char)text.width);
	for (size_t done = 0, piece; done < size && !heap->failed; done += piece) {
		piece = MIN(size - done, READ_SIZE);
		v8_read(heap, text.address + done, buf_reserve(&request, piece), piece);
		request.size += piece;
	}
	heap->failed |= source_of(heap, object).address != text.address;
	if (!heap->failed)
		runtime_parse(heap->process, v8_scan_script,
			      cursor_over(request.data, request.size), reply);
	return size;
}

/* A module is named by a URL, whose query often only defeats a cache. */
static void read_path(struct v8_heap *heap, uint64_t object, struct buf *out)
{
	AUTO(buf) struct buf name = {};

	v8_add_string(heap, v8_member(heap, object, heap->file->constants.script_name), V8_MAX_PATH,
		      &name);

	if (text_after(buf_text(&name), "file://"))
		v8_add_url_path(out, "", name.data);
	else if (text_after(name.data, "data:"))
		buf_add_text(out, "<data>");
	else
		buf_add_text(out, name.size ? name.data : "<eval>");
}

void v8_script_read(struct v8_heap *heap, uint64_t object, bool with_source,
		    struct v8_script_reading *out)
{
	AUTO(buf) struct buf path = {};
	AUTO(buf) struct buf again = {};

	read_path(heap, object, &path);
	if (with_source)
		out->source_size = scan_source(heap, object, buf_text(&path), &out->reply);
	read_path(heap, object, &again);
	heap->failed |= !text_equal(buf_text(&path), buf_text(&again));

	struct cursor reply = cursor_over(out->reply.data, out->reply.size), *parts = out->parts;

	for (size_t i = 0; i < V8_SCANNED_COUNT; i++)
		parts[i] = cursor_blob(&reply);

	struct v8_script head = {
		.has_source = with_source,
		.methods = cursor_left(&parts[V8_SCANNED_METHODS]) / sizeof(struct v8_method),
		.starts = cursor_left(&parts[V8_SCANNED_STARTS]) / sizeof(struct v8_start),
		.names_size = cursor_left(&parts[V8_SCANNED_CLASS_NAMES]),
	};

	buf_add(&out->script, &head, sizeof(head));
	buf_add(&out->script, parts[V8_SCANNED_METHODS].at,
		head.methods * sizeof(struct v8_method));
	buf_add(&out->script, parts[V8_SCANNED_STARTS].at, head.starts * sizeof(struct v8_start));
	buf_add_string(&out->script, path.data);
	buf_add(&out->script, parts[V8_SCANNED_CLASS_NAMES].at, head.names_size);
	buf_add_char(&out->script, '\0');
}

void v8_script_reading_free(struct v8_script_reading *reading)
{
	buf_free(&reading->script);
	buf_free(&reading->reply);
}

static int compare_position(const void *position, const void *method)
{
	return COMPARE(*(const uint32_t *)position, ((const struct v8_method *)method)->position);
}

const char *v8_script_class(const struct v8_script *script, uint32_t position, uint32_t *number)
{
	const char *path = v8_script_path(script);
	const struct v8_method *method = bsearch(&position, methods_of(script), script->methods,
						 sizeof(*method), compare_position);

	if (!method || method->class_name >= script->names_size)
		return NULL;
	*number = method->class_name;
	return path + strlen(path) + 1 + method->class_name;
}

struct v8_start v8_script_start(const struct v8_script *script, uint32_t position)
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
		return (struct v8_start){};
	return starts[low];
}

bool v8_script_has_text(struct v8_heap *heap, uint64_t object, uint32_t end, const char *text)
{
	struct v8_text source = source_of(heap, object);
	size_t length = strlen(text);
	uint16_t units[MAX_TEXT];

	if (length > MIN(end, MAX_TEXT) || end > source.length)
		return false;
	v8_read_text(heap, source, end - length, length, units);
	for (size_t i = 0; i < length; i++) {
		if (units[i] != (uint8_t)text[i])
			return false;
	}
	return !heap->failed;
}
