/* One self-contained file: the profile as JSON, and the page's own styles and modules.
 *
 * Each module becomes a data: URL in an import map. Such a URL cannot be the base of a relative
 * import, so those are rewritten to the names in the map. */
#include "formats/html.h"

#include <stdlib.h>

#include "base/text.h"
#include "formats/assets.h"
#include "formats/json.h"

#define ENTRY_MODULE  "standalone.js"
#define MODULE_PREFIX "smolder/"

static const char *const style_sheets[] = { "style/base.css", "style/table.css",
					    "style/floating.css", "style/explorer.css",
					    "style/flame-chart.css" };

typedef VEC(const struct asset *) asset_vec;

static int find_asset(const char *path, const struct asset **ret, struct error *err)
{
	*ret = asset_find(path);
	return *ret ? 0 : error_set(err, -EIO, "this build lacks the page's file %s", path);
}

/* Escapes what a URL, a JSON string or a <script> would not take as it is. */
static void add_url_text(struct buf *out, const char *text, const char *end)
{
	for (; text < end; text++) {
		unsigned char c = *text;

		if (c < ' ' || c > '~' || strchr("%#\"\\<", c))
			buf_printf(out, "%%%02X", c);
		else
			buf_add_char(out, *text);
	}
}

/* Where the relative path starts, if the line from `line` to `end` closes an import. */
static const char *imported_path(const char *line, const char *end)
{
	static const char marker[] = " from \".";
	const char *found;

	if (!text_after(line, "import ") && !text_after(line, "} from "))
		return NULL;
	found = memmem(line, end - line, marker, strlen(marker));
	return found ? found + strlen(marker) - 1 : NULL;
}

static void drop_last_segment(struct buf *path)
{
	if (path->size)
		path->size--;
	while (path->size && path->data[path->size - 1] != '/')
		path->size--;
}

static int resolve(const struct asset *importer, const char *relative, const struct asset **ret,
		   struct error *err)
{
	AUTO(buf) struct buf path = {};

	buf_add_text(&path, importer->path);
	drop_last_segment(&path);
	if (text_after(relative, "./"))
		relative += strlen("./");
	for (; text_after(relative, "../"); relative += strlen("../"))
		drop_last_segment(&path);
	buf_add(&path, relative, strcspn(relative, "\""));
	return find_asset(buf_text(&path), ret, err);
}

static void need_module(asset_vec *modules, const struct asset *module)
{
	for (size_t i = 0; i < modules->count; i++)
		if (modules->items[i] == module)
			return;
	vec_push(modules, module);
}

/* Appends one member of the import map, and adds what the module imports to `modules`. */
static int add_module(struct buf *out, const struct asset *module, asset_vec *modules,
		      struct error *err)
{
	buf_printf(out, "\"" MODULE_PREFIX "%s\":\"data:text/javascript,", module->path);
	for (const char *line = module->data, *end; *line; line = end + (*end == '\n')) {
		const struct asset *imported;
		const char *relative;

		end = strchrnul(line, '\n');
		relative = imported_path(line, end);
		if (relative) {
			if (resolve(module, relative, &imported, err) < 0)
				return error_wrap(err, "cannot embed %s", module->path);
			need_module(modules, imported);
			add_url_text(out, line, relative);
			buf_printf(out, MODULE_PREFIX "%s", imported->path);
			line = strchrnul(relative, '"');
		}
		add_url_text(out, line + strspn(line, " "), end);
		buf_add_text(out, "%0A");
	}
	buf_add_char(out, '"');
	return 0;
}

static int add_scripts(struct buf *out, struct error *err)
{
	asset_vec modules = {};
	const struct asset *entry;
	int result = find_asset(ENTRY_MODULE, &entry, err);

	if (result < 0)
		return result;
	vec_push(&modules, entry);
	buf_add_text(out, "<script type=\"importmap\">{\"imports\":{");
	for (size_t i = 0; i < modules.count && result == 0; i++) {
		buf_add_text(out, i ? ",\n" : "\n");
		result = add_module(out, modules.items[i], &modules, err);
	}
	vec_free(&modules);
	buf_add_text(out,
		     "}}</script>\n<script type=\"module\">import \"" MODULE_PREFIX ENTRY_MODULE
		     "\";</script>\n");
	return result;
}

static int add_styles(struct buf *out, struct error *err)
{
	const struct asset *asset;
	int result = find_asset("icon.svg", &asset, err);

	if (result < 0)
		return result;
	buf_add_text(out, "<link rel=\"icon\" href=\"data:image/svg+xml,");
	add_url_text(out, asset->data, asset->data + asset->size);
	buf_add_text(out, "\">\n<style>\n");
	for (size_t i = 0; i < ARRAY_SIZE(style_sheets); i++) {
		result = find_asset(style_sheets[i], &asset, err);
		if (result < 0)
			return result;
		buf_add(out, asset->data, asset->size);
	}
	buf_add_text(out, "</style>\n");
	return 0;
}

static void add_head(struct buf *out, const char *title)
{
	buf_add_text(out,
		     "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		     "<meta http-equiv=\"Content-Security-Policy\" content=\"" HTML_EXPORT_POLICY
		     "\">\n<title>");
	text_add_markup(out, title);
	buf_add_text(out, "</title>\n");
}

static void add_data(struct buf *out, const struct document *document,
		     const struct write_options *options)
{
	struct json_writer json = { .out = out };
	struct write_options layered = *options;

	layered.layers = true;
	buf_add_text(out, "<script type=\"application/json\" id=\"smolder-data\">");
	jw_object(&json, NULL);
	json_add_document(&json, document, &layered);
	jw_object(&json, "page");
	jw_string(&json, "subtitle", options->subtitle);
	jw_bool(&json, "inverted", options->inverted);
	jw_bool(&json, "waiting", document->kind && document->kind->waiting);
	jw_end_object(&json);
	jw_end_object(&json);
	buf_add_text(out, "</script>\n");
}

int html_write(const struct document *document, const struct write_options *options,
	       struct buf *out, struct error *err)
{
	int result;

	add_head(out, options->title ?: "Profile");
	result = add_styles(out, err);
	if (result == 0)
		result = add_scripts(out, err);
	if (result < 0)
		return result;
	buf_add_text(out, "</head>\n<body>\n<noscript>This profile needs JavaScript. "
			  "<code>smolder convert</code> turns it into other formats.</noscript>\n");
	add_data(out, document, options);
	buf_add_text(out, "</body>\n</html>\n");
	return 0;
}
