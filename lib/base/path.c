#include "base/path.h"

#include "base/text.h"

void path_add_tidy(struct buf *out, const char *path)
{
	size_t floor;

	if (*path == '/')
		buf_add_char(out, '/');
	floor = out->size;
	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		if (length == 1 && *path == '.')
			continue;
		if (length == 2 && text_after(path, "..") && out->size > floor) {
			const char *slash = memrchr(out->data + floor, '/', out->size - floor - 1);

			out->size = slash ? (size_t)(slash + 1 - out->data) : floor;
			continue;
		}
		buf_add(out, path, length + (path[length] == '/'));
		if (length == 2 && text_after(path, ".."))
			floor = out->size;
	}
}
