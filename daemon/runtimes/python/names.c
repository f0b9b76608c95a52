#include "runtimes/python/names.h"

#include "base/text.h"
#include "runtimes/python/source.h"

#define MAX_SOURCE_BYTES MIB(2)
#define TWIN_BY_LINE	 (1U << 31)

struct python_name {
	struct frame frame;
	bool provisional; /* its source has not been read yet */
	char text[];
};

static void add_text(struct buf *out, const struct python_text *text)
{
	struct cursor characters = cursor_over(text->words, MIN(text->size, sizeof(text->words)));
	size_t width = CLAMP(text->width, 1, sizeof(uint32_t));

	while (cursor_left(&characters) >= width) {
		uint32_t c = 0;

		cursor_read(&characters, &c, width);

		bool valid = c && c <= 0x10ffff && (c < 0xd800 || c > 0xdfff);

		utf8_add(out, valid ? c : REPLACEMENT_CHARACTER);
	}
}

/* "total" of "Cart.total". */
static const char *last_part(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot ? dot + 1 : name;
}

/* The reply is the twin and then the scope, or nothing if the source does not have the function. */
int python_find_place(struct cursor request, int files[WORKER_FILES], struct buf *reply,
		      struct error *err)
{
	AUTO(buf) struct buf source = {};
	AUTO(buf) struct buf name = {};
	AUTO(buf) struct buf scope = {};
	struct python_function function;
	uint32_t twin;

	cursor_read(&request, &function, sizeof(function));
	add_text(&name, &function.name);
	if (buf_read_fd(&source, files[0], MAX_SOURCE_BYTES, err) < 0)
		return error_code(err->code);
	if (python_source_find(cursor_over(source.data, source.size), function.line,
			       last_part(buf_text(&name)), &scope, &twin)) {
		buf_add(reply, &twin, sizeof(twin));
		buf_add_string(reply, buf_text(&scope));
	}
	return 0;
}

static bool has_source(const struct frame *bare)
{
	return bare->file[0] == '/' && text_ends_with(bare->file, ".py") &&
	       !text_equal(bare->name, "<module>");
}

/* With no source, a lambda's line is all that tells it from the next one. */
static uint32_t twin_without_source(const struct frame *bare)
{
	return *last_part(bare->name) == '<' && !text_equal(bare->name, "<module>") ?
		       TWIN_BY_LINE | bare->line :
		       0;
}

/* `place` is NULL if the source has not been read. */
static const struct python_name *put_entry(struct python_names *names, struct python_sender *sender,
					   const struct python_function *function,
					   struct cursor *place, int64_t now)
{
	AUTO(buf) struct buf name = {};
	AUTO(buf) struct buf file = {};
	AUTO(buf) struct buf text = {};

	add_text(&name, &function->name);
	add_text(&file, &function->file);

	struct frame frame = { buf_text(&name), NULL, buf_text(&file), function->line,
			       .kind = FRAME_JIT };
	bool settled = place || !has_source(&frame);
	bool is_placed = place && cursor_left(place);
	/* From 3.13, a constructor returns through a code object of the interpreter's own. */
	bool is_shim = text_equal(frame.name, "__init__") && text_equal(frame.file, "__init__");

	frame.twin = is_placed ? cursor_u32(place) : twin_without_source(&frame);
	buf_printf(&text, "%.1024s%s (%s)",
		   is_placed && sender->unqualified ? cursor_string(place) : "", frame.name,
		   path_base(frame.file));
	buf_add_char(&text, 0);
	buf_add_string(&text, frame.file);

	struct python_name *entry = id_cache_put(&names->cache, &sender->share, function->id,
						 sizeof(*entry) + text.size, now);

	*entry = (struct python_name){ frame, .provisional = !settled };
	memcpy(entry->text, text.data, text.size);
	entry->frame.name = is_shim ? NULL : entry->text;
	entry->frame.file = entry->text + strlen(entry->text) + 1;
	return entry;
}

const char *python_names_add(struct python_names *names, struct python_sender *sender,
			     const struct python_function *function, int64_t now)
{
	const struct python_name *entry = id_cache_use(&names->cache, function->id, now);

	if (!entry && id_cache_admits(&names->cache, &sender->share, now))
		entry = put_entry(names, sender, function, NULL, now);
	return entry && entry->provisional ? entry->frame.file : NULL;
}

void python_names_place(struct python_names *names, struct python_sender *sender,
			const struct python_function *function, struct cursor place, int64_t now)
{
	if (id_cache_use(&names->cache, function->id, now))
		put_entry(names, sender, function, &place, now);
}

const struct frame *python_names_use(struct python_names *names, uint64_t id, int64_t now)
{
	const struct python_name *entry = id_cache_use(&names->cache, id, now);

	return entry ? &entry->frame : NULL;
}
