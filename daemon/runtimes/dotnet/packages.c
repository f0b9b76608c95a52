#include "runtimes/dotnet/packages.h"

#include <jansson.h>

#include "base/map.h"
#include "base/text.h"

#define MAX_FILE MIB(8)

static void add_assemblies(json_t *files, struct buf *reply)
{
	const char *path;
	json_t *details;

	json_object_foreach(files, path, details) {
		uint64_t hash = hash_string(path_base(path), 0);

		buf_add(reply, &hash, sizeof(hash));
	}
}

int dotnet_parse_packages(UNUSED struct cursor request, int files[WORKER_FILES], struct buf *reply,
			  struct error *err)
{
	AUTO(buf) struct buf bytes = {};
	const char *name, *text;
	json_t *target, *library;

	if (buf_read_fd(&bytes, files[0], MAX_FILE, err) < 0)
		return err->code;
	text = text_after(buf_text(&bytes), "\xef\xbb\xbf") ?: buf_text(&bytes);

	json_auto_t *root = json_loads(text, 0, NULL);
	json_t *kinds = json_object_get(root, "libraries");

	if (!kinds)
		return error_set(err, -EBADMSG, "it lists no libraries");
	json_object_foreach(json_object_get(root, "targets"), name, target) {
		json_object_foreach(target, text, library) {
			json_t *kind = json_object_get(json_object_get(kinds, text), "type");

			if (!text_equal(json_string_value(kind) ?: "", "package"))
				continue;
			add_assemblies(json_object_get(library, "runtime"), reply);
			add_assemblies(json_object_get(library, "runtimeTargets"), reply);
		}
	}
	return 0;
}
