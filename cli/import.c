#include <sys/stat.h>

#include "base/text.h"
#include "client.h"
#include "errors.h"
#include "files.h"
#include "progress.h"
#include "query/selector.h"
#include "show.h"

static int add_label(struct labels *labels, const char *pair, struct error *err)
{
	size_t length = strcspn(pair, "=");
	AUTO_FREE char *name = xstrndup(pair, length);

	if (!pair[length])
		return error_set(err, -EINVAL, "'%.80s' is not KEY=VALUE", pair);
	if (label_check_name(name, err) < 0)
		return -EINVAL;
	labels_set(labels, name, pair + length + 1);
	return 0;
}

static int set_labels(struct call *call, const struct invocation *invocation, struct error *err)
{
	AUTO(labels) struct labels labels = {};
	AUTO(buf) struct buf text = {};

	vec_for_each(given, &invocation->flags) {
		const char *flag = given->flag->name;

		if (text_equal(flag, "service"))
			labels_set(&labels, "service", given->value);
		if ((text_equal(flag, "label") && add_label(&labels, given->value, err) < 0) ||
		    (text_equal(flag, "labels") && labels_parse(&labels, given->value, err) < 0))
			return error_wrap(err, "bad --%s", flag);
	}
	labels_format(&labels, &text);
	if (labels.pairs.count)
		call_set(call, "labels", buf_text(&text));
	return 0;
}

static void print_import(const char *path, const json_t *reply)
{
	bool repeated = json_is_true(json_object_get(reply, "repeated"));
	double capture = number_of(reply, "capture");
	AUTO(buf) struct buf line = {};
	json_t *warning, *kind;
	size_t i;

	buf_printf(&line, "%s (%s): %s of %s in %s, %s at %s", input_name(path),
		   text_of(reply, "format"), show_weight(reply, number_of(reply, "total")).text,
		   text_of(reply, "kind"), show_counted(number_of(reply, "stacks"), "stack").text,
		   repeated ? "already stored" : "stored",
		   show_time(number_of(reply, "time")).text);
	buf_printf(&line, " as import %.0f", number_of(reply, "id"));
	if (capture >= 0)
		buf_printf(&line, ", and as capture %.0f", capture);
	json_array_foreach(json_object_get(reply, "other_kinds"), i, kind)
		buf_printf(&line, "%s%s",
			   i ? ", " : "; also stored: ", json_string_value(kind) ?: "");
	if (number_of(reply, "assumed_frequency") > 0)
		buf_printf(&line, "; its numbers were taken for samples at %.0f Hz",
			   number_of(reply, "assumed_frequency"));
	print_line(STYLE_PLAIN, "%s", buf_text(&line));
	json_array_foreach(json_object_get(reply, "warnings"), i, warning)
		print_note("warning: %s: %s", input_name(path), json_string_value(warning) ?: "");
}

/* A file that has not changed gets the same key each time, so a second try stores nothing twice. */
static void set_key(struct call *call, const struct invocation *invocation, const char *path)
{
	struct stat info;
	bool piped = text_equal(path, "-");
	bool is_file = (piped ? fstat(STDIN_FILENO, &info) : stat(path, &info)) == 0 &&
		       S_ISREG(info.st_mode);
	AUTO_FREE char *changed = is_file ? xasprintf("%lld.%09ld", (long long)info.st_mtim.tv_sec,
						      info.st_mtim.tv_nsec) :
					    NULL;

	call_set(call, "key", flag_value(invocation, "key") ?: changed ?: "");
	call_set(call, "name", piped ? "" : basename(path));
}

static int import_file(struct client *client, struct call *call, const char *path,
		       struct error *err)
{
	AUTO(buf) struct buf content = {};
	UNUSED AUTO(progress) struct progress *progress =
		progress_begin(0, "Importing %s", input_name(path));

	if (read_input(path, &content, err) < 0)
		return error_code(err->code);
	call->request.body = buf_text(&content);
	call->request.body_size = content.size;
	if (client_send(client, call, err) < 0 || call_parse(call, err) < 0)
		return error_wrap(err, "%s", input_name(path));
	return 0;
}

int command_import(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_POST, "/api/v1/import");
	AUTO(client) struct client client = {};
	int status = EXIT_DONE;

	call_forward_flags(&call, invocation);
	call_set(&call, "frequency", flag_value(invocation, "frequency"));
	call_set(&call, "sample_type", flag_value(invocation, "sample-type"));
	if (set_labels(&call, invocation, err) < 0 ||
	    client_open(invocation, STORE_WRITE, &client, err) < 0)
		return error_code(err->code);
	vec_for_each(path, &invocation->arguments) {
		int r;

		set_key(&call, invocation, *path);
		r = import_file(&client, &call, *path, err);
		/* These would fail every other file in the same words. */
		if (r == -ECONNREFUSED || (r == -EINVAL && path == invocation->arguments.items))
			return r;
		if (r < 0) {
			print_error(invocation, err);
			status = EXIT_FAILED;
		} else if (!flag_value(invocation, "json")) {
			print_import(*path, call.json);
		} else if (write_output(NULL, &call.reply.body, err) < 0) {
			return error_code(err->code);
		}
	}
	return status;
}
