#include "formats/format.h"

#include <strings.h>

#include "base/text.h"
#include "formats/html.h"
#include "formats/reader.h"
#include "formats/writer.h"

/* Detection tries them in this order, and folded text takes what is left. */
const struct format formats[] = {
	{ "pprof", "for `go tool pprof`", "application/octet-stream",
	  ".pb.gz .pprof .prof .pb .pprof.gz", .detailed = true, .binary = true,
	  .detect = pprof_detect, .read = pprof_read, .write = pprof_write },
	{ "jfr", "Java Flight Recorder", .endings = "", .detect = jfr_detect, .read = jfr_read },
	{ "speedscope", "for speedscope", "application/json", ".speedscope.json .speedscope",
	  .detect = speedscope_detect, .read = speedscope_read, .write = speedscope_write },
	{ "cpuprofile", "for Chrome's DevTools and VS Code", "application/json", ".cpuprofile",
	  .detect = cpuprofile_detect, .read = cpuprofile_read, .write = cpuprofile_write },
	{ "json", "Smolder's own JSON", "application/json", ".json", .detect = json_detect,
	  .read = json_read, .write = json_write },
	{ "html", "an interactive page in one file", "text/html; charset=utf-8", ".html .htm",
	  .detect = html_detect, .read = html_read, .write = html_write },
	{ "svg", "a flame graph with zoom and search", "image/svg+xml", ".svg",
	  .write = svg_write },
	{ "grafana", "rows for Grafana's flame graph panel", "application/json", ".grafana.json",
	  .write = grafana_write },
	{ "bpftrace", "the maps that bpftrace prints", .endings = "", .detect = bpftrace_detect,
	  .read = bpftrace_read },
	{ "bcc", "the text of bcc's `profile` and `offcputime`", .endings = "",
	  .detect = bcc_detect, .read = bcc_read },
	{ "perf-script", "the text that `perf script` prints", .endings = "", .detect = perf_detect,
	  .read = perf_read },
	{ "folded", "a line for each stack", "text/plain; charset=utf-8", ".folded .collapsed .txt",
	  .detect = folded_detect, .read = folded_read, .write = folded_write },
	{},
};

void document_free(struct document *document)
{
	profile_free(document->profile);
	capture_free(document->capture);
	vec_for_each(warning, &document->warnings)
		free(*warning);
	vec_free(&document->warnings);
	vec_for_each(type, &document->types)
		free(*type);
	vec_free(&document->types);
	free(document->type);
	*document = (struct document){};
}

int format_by_name(const char *name, const struct format **ret, struct error *err)
{
	struct suggestion suggestion = { .typed = name };
	AUTO(buf) struct buf names = {};

	for (const struct format *format = formats; format->name; format++) {
		if (!format->write)
			continue;
		if (strcasecmp(name, format->name) == 0) {
			*ret = format;
			return 0;
		}
		suggestion_offer(&suggestion, format->name);
		buf_printf(&names, "%s%s", names.size ? ", " : "", format->name);
	}
	error_fill(err, -EINVAL, "'%s' is not a format that can be written", name);
	if (suggestion.best)
		return error_hint(err, "did you mean %s? The formats are %s", suggestion.best,
				  buf_text(&names));
	return error_hint(err, "the formats are %s", buf_text(&names));
}

/* The length of the format's longest ending that the path has; 0 for none. */
static size_t match_ending(const struct format *format, const char *path)
{
	size_t path_length = strlen(path);
	size_t best = 0;

	for (const char *ending = format->endings; *ending; ending += strspn(ending, " ")) {
		size_t length = strcspn(ending, " ");

		if (length <= path_length &&
		    strncasecmp(path + path_length - length, ending, length) == 0)
			best = MAX(best, length);
		ending += length;
	}
	return best;
}

int format_by_ending(const char *path, const struct format **ret, struct error *err)
{
	AUTO(buf) struct buf endings = {};
	size_t best = 0;

	for (const struct format *format = formats; format->name; format++) {
		if (!format->write)
			continue;
		if (match_ending(format, path) > best) {
			best = match_ending(format, path);
			*ret = format;
		}
		buf_printf(&endings, "%s%.*s", endings.size ? ", " : "",
			   (int)strcspn(format->endings, " "), format->endings);
	}
	if (best)
		return 0;
	error_fill(err, -EINVAL, "cannot tell a format from the name '%s'", path);
	return error_hint(err, "end it with one of %s", buf_text(&endings));
}

int format_write(const struct format *format, const struct document *document,
		 const struct write_options *options, struct buf *out, struct error *err)
{
	struct write_options settings = options ? *options : (struct write_options){};
	struct document whole = *document;
	AUTO(profile) struct profile *merged = NULL;
	size_t before = out->size;
	int result;

	if (!format->write)
		return error_set(err, -EINVAL, "%s can only be read", format->name);
	if (!whole.profile) {
		whole.kind = whole.kind ?: KIND_WALL;
		whole.start = whole.start ?: whole.capture->start;
		whole.length = whole.length ?: whole.capture->length;
		whole.profile = merged = capture_to_profile(whole.capture, whole.kind);
	}
	if (!settings.max_nodes && format->write == html_write)
		settings.max_nodes = HTML_MAX_NODES;
	result = format->write(&whole, &settings, out, err);
	if (result == 0)
		result = budget_check(settings.budget, out->size, err);
	if (result < 0)
		out->size = before;
	return result;
}
