#include "profile/frame.h"

#include <ctype.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"

/* As in ld-linux-x86-64.so.2, _json.cpython-311-aarch64-linux-gnu.so and shop_arm64. */
static const char *find_machine(const char *module)
{
	static const char *const names[] = { "x86_64",	"x86-64",   "amd64", "x64",
					     "aarch64", "aarch_64", "arm64" };

	for (const char *at = module; at && (at = strpbrk(at, "-_.")); at++)
		for (size_t i = 0; (at[1] == 'x' || at[1] == 'a') && i < ARRAY_SIZE(names); i++) {
			const char *rest = text_after(at + 1, names[i]);

			if (rest && at > module && !isalnum((unsigned char)*rest))
				return at;
		}
	return NULL;
}

size_t module_stem_length(const char *module)
{
	const char *suffix = module ? strstr(module, ".so.") : NULL;
	const char *machine = find_machine(module);

	if (machine)
		return (size_t)(machine - module);
	if (suffix && !suffix[3 + strspn(suffix + 3, ".0123456789")])
		return (size_t)(suffix - module) + strlen(".so");
	return module ? strlen(module) : 0;
}

bool frame_same_module(const struct frame *a, const struct frame *b)
{
	size_t length = module_stem_length(a->module);

	return length == module_stem_length(b->module) &&
	       (!length || memcmp(a->module, b->module, length) == 0);
}

bool frame_equal(const struct frame *a, const struct frame *b)
{
	return a->kind == b->kind && a->twin == b->twin && a->at == b->at &&
	       text_equal(frame_plain_name(a), frame_plain_name(b)) && frame_same_module(a, b) &&
	       text_equal(frame_path(a), frame_path(b));
}

uint64_t frame_hash(const struct frame *frame)
{
	uint64_t hash = hash_string(frame_plain_name(frame), frame->kind);
	uint64_t numbers = (uint64_t)frame->twin << 32 | frame->at;

	if (frame->module && *frame->module)
		hash = hash_bytes(frame->module, module_stem_length(frame->module), hash);
	if (*frame_path(frame))
		hash = hash_string(frame_path(frame), hash + 1);
	return numbers ? hash_bytes(&numbers, sizeof(numbers), hash) : hash;
}

static bool holds_packages(const char *folder, size_t length)
{
	static const char *const names[] = { "site-packages", "dist-packages", "node_modules" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (length == strlen(names[i]) && memcmp(folder, names[i], length) == 0)
			return true;
	return false;
}

/* "1.4.2", "app-1.4", "python3.11", "20261229T0310" or a commit's hash. "v2" and "http2" are not:
 * a program has api/v1/views.py and api/v2/views.py at once. */
static bool is_versioned(const char *folder, size_t length)
{
	size_t hex = 0, digits = 0;

	for (size_t i = 0; i < length; i++) {
		bool digit = isdigit((unsigned char)folder[i]);

		if (digit && digits && folder[i - 1] == '.')
			return true;
		hex = isxdigit((unsigned char)folder[i]) ? hex + 1 : 0;
		digits = digit ? digits + 1 : folder[i] == '.' || hex ? digits : 0;
		if (hex >= 7 && digits >= 2)
			return true;
	}
	return false;
}

uint32_t path_guess_root(const char *path)
{
	const char *root = path;
	bool in_releases = false;

	for (const char *folder = path, *end; folder && (end = strchr(folder, '/'));
	     folder = end + 1) {
		size_t length = (size_t)(end - folder);

		if (in_releases || holds_packages(folder, length) || is_versioned(folder, length))
			root = end + 1;
		in_releases = text_after(folder, "releases/") != NULL;
	}
	return (uint32_t)(root - path);
}

const char *frame_kind_name(enum frame_kind kind)
{
	static const char *const names[FRAME_KIND_COUNT] = { "user", "kernel", "inlined", "jit",
							     "label" };

	return names[kind];
}
