#include "base/text.h"
#include "call.h"
#include "files.h"
#include "progress.h"

static int read_write_options(const struct invocation *invocation, struct write_options *options,
			      struct error *err)
{
	static const char *const values[] = { "us", "ns", "samples", NULL };
	AUTO(call) struct call flags = {};
	int64_t max_nodes = 0;
	int value = -1;

	call_forward_flags(&flags, invocation);
	if (api_param_choice(&flags.request, "value", values, &value, err) < 0 ||
	    api_param_integer(&flags.request, "max_nodes", 1, INT32_MAX, &max_nodes, err) < 0)
		return -EINVAL;
	options->value = value < 0 ? VALUE_OWN_UNIT : VALUE_US + value;
	options->max_nodes = max_nodes;
	options->title = flag_value(invocation, "title");
	return 0;
}

int command_convert(const struct invocation *invocation, struct error *err)
{
	AUTO(document) struct document document = {};
	AUTO(buf) struct buf content = {};
	AUTO(progress) struct progress *progress = NULL;
	const char *path = invocation->arguments.items[0];
	struct write_options options = {};
	struct output output;

	if (choose_output(invocation, "to", NULL, &output, err) < 0 ||
	    read_write_options(invocation, &options, err) < 0)
		return error_code(err->code);
	options.title = options.title ?: path_base(input_name(path));
	/* A conversion loses nothing, unless it is to a picture. */
	if (!options.max_nodes && !text_equal(output.format->name, "svg"))
		options.max_nodes = SIZE_MAX;
	if (read_document(invocation, path, output.format, &document, err) < 0)
		return error_code(err->code);
	progress = progress_begin(0, "Writing %s", output.format->name);
	if (format_write(output.format, &document, &options, &content, err) < 0)
		return error_code(err->code);
	progress_end(MOVE(progress));
	return write_output(output.path, &content, err);
}
