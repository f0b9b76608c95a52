#include "runtimes/python_names.h"

#include "base/text.h"
#include "runtimes/python_source.h"
#include "symbols/locate.h"

#define TRIM_EVERY	 (10 * SECOND)
#define MAX_SOURCE_BYTES MIB(2)
#define READING_COST	 20	       /* source files get a twentieth of the time, */
#define READING_BURST	 (10 * SECOND) /* and this much of it in advance */
#define ENTRY_OVERHEAD	 48	       /* in the map and in malloc */

struct entry {
	struct frame frame;
	int64_t used;
	uint32_t bytes;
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
	if (names->reading_paid_until > began + READING_BURST)
		return false;

	bool was_read = read_source(pid, bare->file, &source);

	if (was_read)
		python_source_qualify(cursor_over(source.data, source.size), bare->line, bare->name,
				      out);
	names->reading_paid_until =
		MAX(names->reading_paid_until, began) + (clock_monotonic() - began) * READING_COST;
	return was_read;
}

static struct entry *make_entry(struct python_names *names, const struct python_sender *sender,
				const struct python_function *function)
{
	AUTO(buf) struct buf name = {};
	AUTO(buf) struct buf file = {};
	AUTO(buf) struct buf text = {};

	add_text(&name, &function->name);
	add_text(&file, &function->file);

	struct frame frame = { buf_text(&name), NULL, buf_text(&file), function->line, FRAME_JIT };
	bool settled = !sender->unqualified || qualify(names, sender->pid, &frame, &text);
	/* From 3.13, a constructor returns through a code object of the interpreter's own. */
	bool is_shim = text_equal(frame.name, "__init__") && text_equal(frame.file, "__init__");

	buf_printf(&text, "%s (%s)", frame.name, path_base(frame.file));
	buf_add_char(&text, 0);
	buf_add_string(&text, frame.file);

	struct entry *entry = xmalloc(sizeof(*entry) + text.size);

	*entry = (struct entry){ frame, .bytes = sizeof(*entry) + text.size + ENTRY_OVERHEAD,
				 .provisional = !settled };
	memcpy(entry->text, text.data, text.size);
	entry->frame.name = is_shim ? NULL : entry->text;
	entry->frame.file = entry->text + strlen(entry->text) + 1;
	return entry;
}

static void free_entry(struct python_names *names, struct entry *entry)
{
	if (entry)
		names->bytes -= entry->bytes;
	free(entry);
}

void python_names_add(struct python_names *names, struct python_sender *sender,
		      const struct python_function *function, int64_t now)
{
	struct entry *known = map_pointer(&names->by_id, function->id);

	if (now - sender->since > PYTHON_NAMES_LIFETIME) {
		sender->since = now;
		sender->added = 0;
	}
	if (known)
		known->used = now;
	if (known ? !known->provisional :
		    names->bytes >= PYTHON_NAMES_BUDGET || sender->added >= PYTHON_NAMES_SHARE)
		return;

	struct entry *entry = make_entry(names, sender, function);

	entry->used = now;
	names->bytes += entry->bytes;
	sender->added += known ? 0 : entry->bytes;
	free_entry(names, known);
	map_insert(&names->by_id, function->id, NULL)->pointer = entry;
}

const struct frame *python_names_use(struct python_names *names, uint64_t id, int64_t now)
{
	struct entry *entry = map_pointer(&names->by_id, id);

	if (!entry)
		return NULL;
	entry->used = now;
	return &entry->frame;
}

static bool expire(struct map_entry *slot, void *context)
{
	struct python_names *names = context;
	struct entry *entry = slot->pointer;

	if (names->trimmed - entry->used <= PYTHON_NAMES_LIFETIME)
		return false;
	free_entry(names, entry);
	return true;
}

void python_names_trim(struct python_names *names, int64_t now)
{
	if (now - names->trimmed < TRIM_EVERY)
		return;
	names->trimmed = now;
	map_remove_if(&names->by_id, expire, names);
}

void python_names_free(struct python_names *names)
{
	map_for_each(slot, &names->by_id)
		free(slot->pointer);
	map_free(&names->by_id);
	*names = (struct python_names){};
}
