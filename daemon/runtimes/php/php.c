#include "runtimes/php/php.h"

#include "base/text.h"
#include "runtimes/images.h"
#include "runtimes/marks.h"
#include "runtimes/php/closures.h"
#include "runtimes/php/file.h"
#include "runtimes/php/tidy.h"
#include "runtimes/script_names.h"
#include "runtimes/script_process.h"
#include "targets/php_project.h"

#define TWIN_BY_LINE (1U << 31)
#define MAX_PROJECTS 64

struct php_process {
	struct id_share share;
	VEC(char *) projects; /* the folders of those whose scripts it has run, the latest last */
};

/* Before 8.4 a closure has its namespace in its name, and since then its place. A class that has
 * no name is "Base@anonymous" up to a NUL. */
static uint32_t spell(const struct script_texts *function, struct buf *name)
{
	bool is_closure = strstr(function->name, "{closure");

	/* A closure's class is the one that it is bound to at the moment, so it is left out. */
	if (*function->scope && !is_closure)
		buf_printf(name, "%s::", function->scope);
	buf_add_text(name, is_closure ? "{closure}" : *function->name ? function->name : "{main}");
	if (!*function->file)
		buf_add_text(name, " (built-in)");
	return is_closure ? TWIN_BY_LINE | function->line : 0;
}

static struct script_names names = SCRIPT_NAMES(names, spell);

static void forget_process(struct runtime_process *process)
{
	struct php_process *php = process->data;

	if (!php)
		return;
	vec_for_each(project, &php->projects)
		free(*project);
	vec_free(&php->projects);
	free(php);
}

static void add_project(struct runtime_process *process, const char *script)
{
	struct php_process *php = process->data;
	const struct php_file *file = process->file->data;
	char *project = process->record ?
				php_project_note(process->record->ids, script, file->serves) :
				NULL;

	if (!project)
		return;
	for (size_t i = php->projects.count; i-- > 0;) {
		if (text_equal(php->projects.items[i], project) ||
		    (!i && php->projects.count == MAX_PROJECTS)) {
			free(php->projects.items[i]);
			vec_remove(&php->projects, i);
		}
	}
	vec_push(&php->projects, project);
}

static void take_twin(UNUSED struct runtime_process *process, struct cursor request,
		      struct cursor reply)
{
	struct frame *closure = script_names_find(&names, cursor_u64(&request));

	if (closure)
		closure->twin = cursor_u32(&reply) ?: closure->twin;
}

static void receive(struct runtime_process *process, const void *data, size_t size)
{
	struct php_process *php = process->data = process->data ?: xcalloc(1, sizeof(*php));
	const struct script_function *function = data;

	if (size != sizeof(*function))
		return;
	script_names_add(&names, &php->share, data, size);

	const struct frame *known = script_names_find(&names, function->id);

	if (!known || !known->file || *known->file != '/' || strstr(known->file, "eval()'d"))
		return;
	if (known->twin & TWIN_BY_LINE)
		runtime_parse_file(process, known->file, php_find_closure, cursor_over(data, size),
				   take_twin);
	else if (function->flags & PHP_MAIN_SCRIPT)
		add_project(process, known->file);
}

/* A file's root is the innermost project that holds it, unless it is a package's. A deploy to a new
 * folder needs no restart, so one process may have several copies of a file. */
static void place(const struct runtime_process *process, struct frame *frame)
{
	const struct php_process *php = process->data;
	const char *package = strstr(frame->file, "/vendor/");

	frame->root = path_guess_root(frame->file);
	if (package) {
		frame->root = package + strlen("/vendor/") - frame->file;
		return;
	}
	for (size_t i = 0; php && i < php->projects.count; i++) {
		const char *rest = text_after(frame->file, php->projects.items[i]);

		if (rest && *rest == '/' && rest + 1 >= frame->file + frame->root) {
			frame->root = rest + 1 - frame->file;
			frame->module = process->homes.service;
		}
	}
}

static void name_mark(struct stack_frame *frame, struct profile *profile)
{
	if (frame->value == PHP_UNREADABLE)
		return;
	frame->named = (struct named_offset){ NAMING_NAMED };
	if (frame->value != PHP_LOOP_ENDS)
		stack_frame_mark(frame, frame->value == PHP_FIBER ? "[fiber]" : "[regexp]",
				 profile);
}

static void name_frame(struct runtime_process *process, struct stack_frame *frame,
		       struct profile *profile)
{
	const struct frame *known = script_names_find(&names, frame->value >> SCRIPT_LINE_BITS);

	if (frame->value <= PHP_LOOP_ENDS) {
		name_mark(frame, profile);
	} else if (known) {
		struct frame placed = *known;

		placed.at = frame->extra_count ? frame->extra[0] : frame->value & SCRIPT_FAR;
		if (placed.file)
			place(process, &placed);
		frame->named = (struct named_offset){ NAMING_NAMED,
						      1,
						      { profile_frame(profile, &placed) } };
	}
}

static void end_bucket(UNUSED struct runtime_process *process)
{
	script_names_trim(&names);
}

const struct runtime php_runtime = {
	.id = RUNTIME_PHP,
	.name = "php",
	.loop = "execute_ex",
	.file_size = sizeof(struct php_file),
	.recognise = php_recognise,
	.describe_file = script_describe_file,
	.description_size = sizeof(struct php_description),
	.sharing = &names.sharing,
	.describe = script_describe_without_homes,
	.forget_process = forget_process,
	.receive = receive,
	.name_frame = name_frame,
	.tidy_stack = php_tidy_stack,
	.end_bucket = end_bucket,
};
