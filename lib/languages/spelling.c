#include "languages/spelling.h"

#include <ctype.h>

#include "base/text.h"

#define SHORT_ARGUMENTS 24

/* What follows the ">" that closes the template arguments at `at`; NULL if none start there. */
static const char *skip_arguments(const char *name, const char *at)
{
	size_t depth = 0;

	if (*at != '<' || at == name || strchr(".:< ", at[-1]) ||
	    (at - name >= 8 && text_after(at - 8, "operator")))
		return NULL;
	for (; *at; at++) {
		depth += *at == '<';
		if (*at == '>' && at[-1] != '-' && --depth == 0)
			return at + 1;
	}
	return NULL;
}

const char *name_shorten(const char *name, struct buf *out)
{
	out->size = 0;
	for (const char *at = name; *at;) {
		const char *end = skip_arguments(name, at) ?: at + 1;

		if (end - at > SHORT_ARGUMENTS)
			buf_add_text(out, "<...>");
		else
			buf_add(out, at, end - at);
		at = end;
	}
	return buf_text(out);
}

const char *frame_call_name(const struct frame *frame, struct buf *out)
{
	const char *name = frame_plain_name(frame), *path = frame_path(frame);
	const char *bracket = strstr(name, " (");
	const char *builtin =
		text_after(name, "v8::internal::Builtin_Json") ?: text_after(name, "Builtins_Json");

	out->size = 0;
	if (builtin && *builtin) {
		buf_printf(out, "JSON.%c%s", tolower((unsigned char)*builtin), builtin + 1);
		return buf_text(out);
	}
	if (!bracket || *path == '/' || *name == '<' || !text_ends_with(path, ".py")) {
		buf_add_text(out, frame->name);
		return buf_text(out);
	}
	for (const char *end = path + strlen(path) - strlen(".py"); path < end; path++)
		buf_add_char(out, *path == '/' ? '.' : *path);
	if (text_ends_with(buf_text(out), ".__init__"))
		out->size -= strlen(".__init__");
	buf_printf(out, ".%.*s", (int)(bracket - name), name);
	return buf_text(out);
}

/* "com.shop.Cart.total" is in the folder "com/shop/". */
static void add_package_folder(const char *name, struct buf *out)
{
	const char *method = strrchr(name, '.');
	const char *class = method ? memrchr(name, '.', method - name) : NULL;

	for (; class && name <= class; name++)
		buf_add_char(out, *name == '.' ? '/' : *name);
}

/* A Java recording has lines and no files. "com.shop.Cart$Item.total" is most likely in Cart.java.
 */
static void add_java_file(const char *name, struct buf *out)
{
	const char *method = strrchr(name, '.');
	const char *dot = method ? memrchr(name, '.', method - name) : NULL;
	const char *class = dot ? dot + 1 : name;

	if (!method)
		return;
	add_package_folder(name, out);
	buf_printf(out, "%.*s.java", (int)strcspn(class, "$."), class);
}

const char *frame_source_path(const struct frame *frame, struct buf *out)
{
	const char *path = frame_path(frame), *name = frame_plain_name(frame);

	out->size = 0;
	/* Only the JVM's frames have a file with no folder, and none in their names. */
	if (frame->kind == FRAME_JIT && frame->file && !strchr(frame->file, '/') &&
	    !strchr(name, ' '))
		add_package_folder(name, out);
	if (frame->kind == FRAME_JIT && !frame->file && frame->at && !strchr(name, ' '))
		add_java_file(name, out);
	buf_add_text(out, path);
	return buf_text(out);
}

/* A script's function has its file in its name already, and the line joins it there. */
const char *frame_place(const struct frame *frame, uint32_t line, struct buf *out)
{
	AUTO(buf) struct buf text = {};
	const char *name = name_shorten(frame->name, &text);
	const char *file = path_base(frame->file ?: "");
	const char *bracket = strstr(name, " (");
	const char *known = bracket && *file ? strstr(bracket, file) : NULL;
	const char *rest = known ? known + strlen(file) : NULL;

	out->size = 0;
	if (!line)
		buf_printf(out, "%.200s", name);
	else if (!*file)
		buf_printf(out, "%.200s (line %u)", name, line);
	else if (!rest)
		buf_printf(out, "%.160s (%.60s:%u)", name, file, line);
	else
		buf_printf(out, "%.*s:%u%.40s", (int)MIN(rest - name, 200), name, line,
			   rest + strspn(rest, ":0123456789"));
	return buf_text(out);
}
