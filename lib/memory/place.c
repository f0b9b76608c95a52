#include "memory/place.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"

void place_describe(struct buf *out, const char *name, const char *file, uint32_t line)
{
	AUTO_FREE char *ending = xasprintf("%s)", path_base(file ?: ""));

	if (!file || !*file || !line)
		buf_add_text(out, name);
	else if (text_ends_with(name, ending))
		buf_printf(out, "%.*s:%u)", (int)strlen(name) - 1, name, line);
	else
		buf_printf(out, "%s (%s:%u)", name, path_base(file), line);
}
