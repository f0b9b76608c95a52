#include "files.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"
#include "formats/quantum.h"
#include "progress.h"
#include "terminal.h"

static bool is_standard(const char *path)
{
	return !path || text_equal(path, "-");
}

const char *input_name(const char *path)
{
	return is_standard(path) ? "standard input" : path;
}

int read_input(const char *path, struct buf *content, struct error *err)
{
	if (!is_standard(path))
		return buf_read_file(content, path, FORMAT_MAX_SIZE, err);
	if (buf_read_fd(content, STDIN_FILENO, FORMAT_MAX_SIZE, err) < 0)
		return error_wrap(err, "standard input");
	return 0;
}

static int parse_document(const char *path, const struct read_options *options,
			  struct document *ret, struct error *err)
{
	AUTO(buf) struct buf content = {};
	UNUSED AUTO(progress) struct progress *progress =
		progress_begin(0, "Reading %s", input_name(path));

	if (read_input(path, &content, err) < 0)
		return error_code(err->code);
	if (format_read(content.data, content.size, options, ret, err) < 0)
		return error_wrap(err, "%s", input_name(path));
	return 0;
}

static int read_with(const struct invocation *invocation, const char *path,
		     struct read_options options, struct document *ret, struct error *err)
{
	options.sample_type = flag_value(invocation, "sample-type");
	if (parse_document(path, &options, ret, err) < 0)
		return error_code(err->code);
	vec_for_each(warning, &ret->warnings)
		print_note("warning: %s: %s", input_name(path), *warning);
	return 0;
}

int read_document(const struct invocation *invocation, const char *path,
		  const struct format *output, struct document *ret, struct error *err)
{
	struct read_options options = { .no_capture = !output,
					.detailed = output && output->detailed,
					.lines = output && format_has_lines(output) };

	return read_with(invocation, path, options, ret, err);
}

int read_profile_file(const struct invocation *invocation, const char *path,
		      struct profile_file *ret, struct error *err)
{
	static const char *const store_flags[] = { "from",	"to",	    "match",  "service",
						   "kind",	"group-by", "base",   "target",
						   "base-from", "base-to",  "around", "db",
						   "server" };

	for (size_t i = 0; i < ARRAY_SIZE(store_flags); i++) {
		if (flag_value(invocation, store_flags[i])) {
			error_fill(err, -EINVAL, "--%s applies to a store, not to the file %s",
				   store_flags[i], path);
			return error_hint(err, "leave out one or the other");
		}
	}
	if (read_with(invocation, path,
		      (struct read_options){ .no_capture = true, .lines = ret->lines },
		      &ret->document, err) < 0)
		return error_code(err->code);
	ret->file = (struct api_file){ .name = path_base(input_name(path)),
				       .profile = ret->document.profile,
				       .kind = ret->document.kind,
				       .whole_run = ret->document.whole_run };
	return 0;
}

void count_true_samples(struct profile_file *files, size_t count)
{
	struct quantum quantum = {};

	for (size_t i = 0; i < count && !quantum.weight; i++)
		quantum_find(files[i].document.profile, &quantum);
	for (size_t i = 0; i < count && quantum.weight; i++) {
		quantum_find(files[i].document.profile, &quantum);
		if (quantum_apply(files[i].document.profile, &quantum))
			print_note(
				"%s holds time, not sample counts: one sample is taken as %.0f%s%s",
				files[i].file.name, quantum.weight, quantum.unit ? " " : "",
				quantum.unit ?: "");
	}
}

void profile_file_free(struct profile_file *file)
{
	document_free(&file->document);
}

int check_writable(const char *path, struct error *err)
{
	AUTO_FREE char *copy = NULL;
	struct stat st;

	if (!path || is_standard(path))
		return 0;
	copy = xstrdup(path);
	if (stat(path, &st) < 0)
		return access(dirname(copy), W_OK) ? error_errno(err, "cannot write %s", path) : 0;
	if (S_ISDIR(st.st_mode))
		return error_set(err, -EISDIR, "cannot write %s: it is a folder", path);
	return access(path, W_OK) ? error_errno(err, "cannot write %s", path) : 0;
}

int choose_output(const struct invocation *invocation, const char *format_flag,
		  const char *usual_path, struct output *ret, struct error *err)
{
	const char *name = flag_value(invocation, format_flag);
	const char *path = flag_value(invocation, "output") ?: (name ? NULL : usual_path);

	ret->path = is_standard(path) ? NULL : path;
	if (!path && !name) {
		error_fill(err, -EINVAL, "'%s' needs -o FILE or --%s FORMAT",
			   invocation->command->name, format_flag);
		return error_hint(err, "for example, -o profile.html or --%s folded", format_flag);
	}
	if (name || !ret->path ? format_by_name(name ?: "folded", &ret->format, err) < 0 :
				 format_by_ending(path, &ret->format, err) < 0)
		return -EINVAL;
	if (!ret->path && ret->format->binary && isatty(STDOUT_FILENO)) {
		error_fill(err, -EINVAL, "%s is binary, and standard output is a terminal",
			   ret->format->name);
		return error_hint(err, "use -o FILE");
	}
	return check_writable(ret->path, err);
}

bool is_picture(const struct format *format)
{
	return text_equal(format->name, "svg") || text_equal(format->name, "html");
}

void hide_interpreter_in(const struct output *output, struct call *call,
			 const struct invocation *invocation)
{
	if (text_equal(output->format->name, "svg"))
		call_hide_interpreter(call, invocation);
}

static int write_file(const char *path, int flags, mode_t mode, const struct buf *content,
		      struct error *err)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, mode);
	int r;

	if (fd < 0)
		return error_errno(err, "cannot create it");
	r = buf_write_fd(content, fd, err);
	if (close(fd) < 0 && r == 0)
		return error_errno(err, "cannot write");
	return r;
}

static int replace_file(const char *path, mode_t mode, const struct buf *content, struct error *err)
{
	AUTO_FREE char *partial = xasprintf("%s.%d.partial", path, getpid());
	int r = write_file(partial, O_EXCL, mode, content, err);

	if (r == 0 && rename(partial, path) < 0)
		r = error_errno(err, "cannot replace it");
	if (r < 0 && r != -EEXIST)
		unlink(partial);
	return r;
}

int write_output(const char *path, const struct buf *content, struct error *err)
{
	struct stat st = { .st_mode = S_IFREG | 0666 };
	int r = -EACCES;

	if (is_standard(path)) {
		fwrite(content->data ?: "", 1, content->size, stdout);
		return 0;
	}
	/* A link, a pipe, a device, or a file in a closed folder can only be written in place. */
	if (lstat(path, &st) < 0 || S_ISREG(st.st_mode))
		r = replace_file(path, st.st_mode & 0666, content, err);
	if (r == -EACCES)
		r = write_file(path, O_TRUNC, 0666, content, err);
	return r < 0 ? error_wrap(err, "%s", path) : 0;
}
