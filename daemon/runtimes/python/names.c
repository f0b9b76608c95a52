#include "runtimes/python/names.h"

#include "base/text.h"
#include "runtimes/python/source.h"
#include "targets/locate.h"

#define MAX_SOURCE_BYTES MIB(2)

struct entry {
	struct frame frame;
	bool provisional; /* its source could not be read, and may be next time */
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

static bool read_source(pid_t pid, const char *path, struct buf *out)
{
	AUTO_CLOSE int root = locate_root(pid);
	AUTO_CLOSE int fd = root < 0 ? -1 : locate_regular(root, path);
	struct error ignored;

	return fd >= 0 && buf_read_fd(out, fd, MAX_SOURCE_BYTES, &ignored) == 0;
}

/* Returns false if it is worth trying again. */
static bool qualify(struct python_names *names, pid_t pid, const struct frame *bare,
		    struct buf *out)
{
	AUTO(buf) struct buf source = {};
	int64_t began = clock_monotonic();

	if (bare->file[0] != '/' || !text_ends_with(bare->file, ".py") ||
	    text_equal(bare->name, "<module>"))
		return true;
	if (!allowance_left(&names->reading, began))
		return false;

	bool was_read = read_source(pid, bare->file, &source);

	if (was_read)
		python_source_qualify(cursor_over(source.data, source.size), bare->line, bare->name,
				      out);
	allowance_charge(&names->reading, began);
	return was_read;
}

static void put_entry(struct python_names *names, struct python_sender *sender,
		      const struct python_function *function, int64_t now)
{
	AUTO(buf) struct buf name = {};
	AUTO(buf) struct buf file = {};
	AUTO(buf) struct buf text = {};

	add_text(&name, &function->name);
	add_text(&file, &function->file);

	struct frame frame = { buf_text(&name), NULL, buf_text(&file), function->line,
			       .kind = FRAME_JIT };
	bool settled = !sender->unqualified || qualify(names, sender->pid, &frame, &text);
	/* From 3.13, a constructor returns through a code object of the interpreter's own. */
	bool is_shim = text_equal(frame.name, "__init__") && text_equal(frame.file, "__init__");

	buf_printf(&text, "%s (%s)", frame.name, path_base(frame.file));
	buf_add_char(&text, 0);
	buf_add_string(&text, frame.file);

	struct entry *entry = id_cache_put(&names->cache, &sender->share, function->id,
					   sizeof(*entry) + text.size, now);

	*entry = (struct entry){ frame, .provisional = !settled };
	memcpy(entry->text, text.data, text.size);
	entry->frame.name = is_shim ? NULL : entry->text;
	entry->frame.file = entry->text + strlen(entry->text) + 1;
}

void python_names_add(struct python_names *names, struct python_sender *sender,
		      const struct python_function *function, int64_t now)
{
	const struct entry *known = id_cache_use(&names->cache, function->id, now);

	if (known ? known->provisional : id_cache_admits(&names->cache, &sender->share, now))
		put_entry(names, sender, function, now);
}

const struct frame *python_names_use(struct python_names *names, uint64_t id, int64_t now)
{
	const struct entry *entry = id_cache_use(&names->cache, id, now);

	return entry ? &entry->frame : NULL;
}
