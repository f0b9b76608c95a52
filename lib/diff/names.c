#include "diff/names.h"

#include <ctype.h>

#include "base/text.h"

#define DIGITS	    "0123456789"
#define HEX_DIGITS  "0123456789abcdef"
#define HASH_LENGTH 16
/* Longer names stay as they are, which bounds the work on a crafted one. */
#define NAME_NORMALIZED_MAX 4096

/* GCC's and LLVM's clones. Those that are also common words count only with their number. */
static const struct {
	const char *word;
	bool numbered;
} clone_suffixes[] = {
	{ "constprop", false },	 { "isra", false },	{ "cold", false },
	{ "localalias", false }, { "lto_priv", false }, { "__uniq", true },
	{ "part", true },	 { "llvm", true },	{ "clone", true },
	{ "specialized", true }, { "_omp_fn", true },
};

/* Each takes the rest of a name, and gives the length of what to drop there, or 0. */
static size_t clone_suffix(const char *at)
{
	for (size_t i = 0; *at == '.' && i < ARRAY_SIZE(clone_suffixes); i++) {
		const char *end = text_after(at + 1, clone_suffixes[i].word);
		bool numbered = end && end[0] == '.' && isdigit((unsigned char)end[1]);

		if (numbered)
			end += 1 + strspn(end + 1, DIGITS "ABCDEF");
		if (end && (numbered || !clone_suffixes[i].numbered) &&
		    (!*end || clone_suffix(end)))
			return end - at;
	}
	return 0;
}

static size_t demangled_clone(const char *at)
{
	const char *end = text_after(at, " [clone .") ? strchr(at, ']') : NULL;

	return end ? end + 1 - at : 0;
}

static size_t hash_between(const char *at, const char *before, size_t shortest, const char *after)
{
	const char *hash = text_after(at, before);
	size_t length = hash ? strspn(hash, HEX_DIGITS) : 0;

	if (length < shortest || length > HASH_LENGTH || !text_after(hash + length, after))
		return 0;
	return hash + length + strlen(after) - at;
}

static size_t jvm_lambda(const char *name, const char *at)
{
	const char *end = at;

	if (at - name < 8 || !text_after(at - 8, "$$Lambda"))
		return 0;
	if (*end == '$')
		end += 1 + strspn(end + 1, DIGITS);
	if (text_after(end, "/0x") || text_after(end, ".0x"))
		end += 3 + strspn(end + 3, HEX_DIGITS);
	else if (*end == '/')
		end += 1 + strspn(end + 1, DIGITS);
	return end - at;
}

static size_t changing_part(const char *name, const char *at)
{
	switch (*at) {
	case '.':
		return clone_suffix(at) ?: jvm_lambda(name, at);
	case '$':
	case '/':
		return jvm_lambda(name, at);
	case ' ':
		return demangled_clone(at);
	case ':':
		return hash_between(at, "::h", HASH_LENGTH, "");
	case '1':
		return text_after(name, "_ZN") ? hash_between(at, "17h", HASH_LENGTH, "E") : 0;
	case '[':
		return hash_between(at, "[", HASH_LENGTH - 4, "]");
	case '@':
		return text_after(at, "@@") || text_after(at, "@GLIBC") ? strlen(at) : 0;
	case '_':
		return at == name + 8 && text_after(name, "bpf_prog") ?
			       hash_between(at, "_", HASH_LENGTH, "") :
			       0;
	default:
		return 0;
	}
}

void name_normalize(const char *name, struct buf *out)
{
	size_t length = strlen(name);

	out->size = 0;
	for (const char *at = name; *at;) {
		size_t drop =
			at == name || length > NAME_NORMALIZED_MAX ? 0 : changing_part(name, at);

		if (drop)
			at += drop;
		else
			buf_add_char(out, *at++);
	}
}

bool name_of_unnamed(const char *name, struct buf *out)
{
	const char *plus = strrchr(name, '+');
	const char *digits = text_after(plus ? plus + 1 : name, "0x");
	const char *version = strstr(name, ".so.");

	if (!digits || !*digits || digits[strspn(digits, HEX_DIGITS)])
		return false;
	out->size = 0;
	if (plus) {
		buf_add(out, name, version ? version + 3 - name : plus - name);
		buf_add_char(out, '+');
	}
	buf_add_text(out, "[unnamed]");
	return true;
}
