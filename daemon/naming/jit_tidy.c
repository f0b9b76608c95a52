#include "naming/jit_tidy.h"

#include "base/text.h"

#define MAX_LENGTH 512

struct parts {
	char *name, *file;
	uint32_t line;
};

/* Cuts ":123" off the end, and returns the number; 0 if there is none. */
static uint32_t cut_number(char *text)
{
	char *colon = strrchr(text, ':');

	if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
		return 0;
	*colon = '\0';
	return strtoul(colon + 1, NULL, 10);
}

/* V8: "JS:*total /app/cart.js:10:3". The mark is the tier, and the name may be empty. */
static bool tidy_v8(char *text, struct parts *parts)
{
	static const char *const tags[] = {
		"JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"
	};
	const char *rest = NULL;
	uint32_t column;
	char *place;

	for (size_t i = 0; i < ARRAY_SIZE(tags) && !rest; i++)
		rest = text_after(text, tags[i]);
	if (!rest)
		return false;
	parts->name = text + (rest - text) + strspn(rest, "*~^+'");
	/* Both the name ("get size") and the path may hold spaces. */
	place = strstr(parts->name, " /")	      ?:
			strstr(parts->name, " file:") ?:
							strrchr(parts->name, ' ');
	if (place) {
		*place = '\0';
		parts->file = place + 1;
		column = cut_number(parts->file);
		parts->line = cut_number(parts->file) ?: column;
	}
	return true;
}

/* CPython's -X perf: "py::Cart.total:/app/cart.py". */
static bool tidy_python(char *text, struct parts *parts)
{
	if (!text_after(text, "py::"))
		return false;
	parts->file = text + strlen("py::");
	parts->name = strsep(&parts->file, ":");
	return true;
}

/* HotSpot and .NET: "long com.shop.Cart.total(int)", "int32 [Shop] Shop.Cart::Total(int32)[Tier1]".
 */
static bool tidy_signature(char *text, struct parts *parts)
{
	char *open = strchr(text, '(');
	char *start = open;
	char *hidden;

	if (!open || !strchr(open, ')'))
		return false;
	for (int depth = 0; start > text && (depth > 0 || start[-1] != ' '); start--)
		depth += (start[-1] == ']' || start[-1] == '>') -
			 (start[-1] == '[' || start[-1] == '<');
	if (start == text || start == open || strcspn(start, ".:") >= (size_t)(open - start))
		return false;
	*open = '\0';
	parts->name = start;

	/* A lambda's class is numbered afresh in each run: Cart$$Lambda$14/0x00007f3c48000c00.run.
	 */
	hidden = strstr(start, "$$Lambda");
	if (hidden && strrchr(hidden, '.'))
		memmove(hidden + strlen("$$Lambda"), strrchr(hidden, '.'),
			strlen(strrchr(hidden, '.')) + 1);
	return true;
}

/* perf's JVMTI agent: "Lcom/shop/Cart;total(I)J". */
static bool tidy_descriptor(char *text, struct parts *parts)
{
	size_t class = strcspn(text, "; (");

	if (*text != 'L' || text[class] != ';')
		return false;
	parts->name = text + 1;
	text[strcspn(text, "(")] = '\0';
	for (char *at = text; (at = strpbrk(at, "/;"));)
		*at = '.';
	return true;
}

/* An address in a name, as in HotSpot's adapters, differs from run to run. */
static void add_without_addresses(struct buf *out, const char *name)
{
	while (*name) {
		size_t digits = text_after(name, "0x") ? strspn(name + 2, "0123456789abcdef") : 0;

		buf_add_char(out, digits >= 8 ? '*' : *name);
		name += digits >= 8 ? digits + 2 : 1;
	}
}

struct frame jit_tidy(const char *name, struct buf *scratch)
{
	AUTO_FREE char *text = xstrndup(name, MAX_LENGTH);
	struct parts parts = { .name = text };
	size_t file_at;

	if (!tidy_v8(text, &parts) && !tidy_python(text, &parts) && !tidy_descriptor(text, &parts))
		tidy_signature(text, &parts);
	scratch->size = 0;
	add_without_addresses(scratch, *parts.name ? parts.name : "(anonymous)");
	if (parts.file && *parts.file)
		buf_printf(scratch, " (%s)", path_base(parts.file));
	buf_add_char(scratch, '\0');
	file_at = scratch->size;
	buf_add_string(scratch, parts.file);
	return (struct frame){
		.name = scratch->data,
		.file = scratch->data[file_at] ? scratch->data + file_at : NULL,
		.line = parts.line,
		.kind = FRAME_JIT,
	};
}
