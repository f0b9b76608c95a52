#include "binary/demangle.h"

#include <ctype.h>
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* Fedora */
#endif
#include <setjmp.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"

/* The C++ demangler takes stack in proportion to this. */
#define MANGLED_MAX_LENGTH 8192

struct sink {
	struct buf *out;
	jmp_buf full;
};

static bool is_compiler_suffix(const char *dot)
{
	static const char *const words[] = {
		"cold",	    "constprop", "isra",	"llvm",	  "localalias",
		"lto_priv", "part",	 "specialized", "__uniq", "__part",
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		const char *rest = text_after(dot + 1, words[i]);

		if (rest && (!*rest || *rest == '@' ||
			     (*rest == '.' &&
			      (isdigit((unsigned char)rest[1]) || is_compiler_suffix(rest)))))
			return true;
	}
	return false;
}

size_t symbol_stem_length(const char *symbol)
{
	size_t length = strnlen(symbol, MANGLED_MAX_LENGTH + 1);

	for (size_t i = 1; i < length; i++)
		if (symbol[i] == '@' || (symbol[i] == '.' && length <= MANGLED_MAX_LENGTH &&
					 is_compiler_suffix(symbol + i)))
			return i;
	return length;
}

/* A short symbol can stand for an exponentially long name, and a jump is the only way to stop. */
static void collect(const char *text, size_t length, void *context)
{
	struct sink *sink = context;

	buf_add(sink->out, text, length);
	if (sink->out->size > NAME_MAX_LENGTH)
		longjmp(sink->full, 1);
}

/* Rust's older symbols are valid C++ ones too, so it goes first. */
static bool run_demanglers(const char *stem, struct buf *out)
{
	struct sink sink = { .out = out };

	if (setjmp(sink.full))
		return true;
	if (rust_demangle_callback(stem, 0, collect, &sink))
		return true;
	out->size = 0;
	return cplus_demangle_v3_callback(stem, DMGL_NO_RECURSE_LIMIT, collect, &sink);
}

/* Go's symbol for a generic function spells out its type arguments. Go itself prints `[...]`. */
static bool add_generic_go_name(const char *symbol, struct buf *out)
{
	const char *open = strchr(symbol, '['), *close = strrchr(symbol, ']');

	if (!open || !close || close < open || !memchr(symbol, '.', (size_t)(open - symbol)))
		return false;
	buf_printf(out, "%.*s[...]%s", (int)(open - symbol), symbol, close + 1);
	return true;
}

void demangle(const char *symbol, struct buf *out)
{
	size_t length = symbol_stem_length(symbol);
	AUTO_FREE char *stem = xstrndup(symbol, length);
	bool mangled = text_after(stem, "_Z") || text_after(stem, "_R");

	out->size = 0;
	if (mangled ? length > MANGLED_MAX_LENGTH || !run_demanglers(stem, out) :
		      !add_generic_go_name(symbol, out)) {
		out->size = 0;
		buf_add(out, stem, length);
	}
	if (out->size > NAME_MAX_LENGTH) {
		out->size = NAME_MAX_LENGTH - sizeof("...12345678");
		buf_printf(out, "...%08x", (uint32_t)hash_string(stem, 0));
	}
	if (text_ends_with(symbol, "@plt"))
		buf_add_text(out, "@plt");
}
