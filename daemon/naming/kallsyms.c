#include "naming/kallsyms.h"

#include <stdio.h>

#include "base/arena.h"
#include "base/text.h"
#include "binary/demangle.h"

#define RANK_MARKER (1U << 24)

/* The linker's marks on the bounds of sections lose to the functions that start there. */
static uint32_t note_marker(struct kernel_text *text, const char *name, uint64_t address)
{
	const struct {
		const char *name;
		uint64_t *address;
	} markers[] = {
		{ "_stext", &text->all.start },
		{ "_etext", &text->all.end },
		{ "__sched_text_start", &text->scheduler.start },
		{ "__sched_text_end", &text->scheduler.end },
		{ "__lock_text_start", &text->locks.start },
		{ "__lock_text_end", &text->locks.end },
	};

	for (size_t i = 0; *name == '_' && i < ARRAY_SIZE(markers); i++)
		if (text_equal(name, markers[i].name)) {
			*markers[i].address = address;
			return RANK_MARKER;
		}
	return text_ends_with(name, "_text_start") || text_ends_with(name, "_text_end") ?
		       RANK_MARKER :
		       0;
}

/* A system call has a name for each ABI that shares its code. */
static uint32_t rank_of(const char *name)
{
	return text_after(name, "__x64_") || text_after(name, "__arm64_sys_") ?
		       0 :
		       alias_rank(name, false);
}

/* A line is "address type name", then a tab and a module if it has one. */
static void read_line(char *line, struct kernel_text *text, struct arena *names,
		      struct buf *scratch, function_vec *out)
{
	char *rest;
	struct code_function function = { .start = strtoull(line, &rest, 16) };
	const char *name = rest + 3;

	if (!function.start || strlen(rest) < 4 || !strchr("tTwW", rest[1]) || strchr(name, '\t'))
		return;
	rest[strcspn(rest, "\n")] = '\0';
	/* These name the padding before a function, which never runs. */
	if (text_after(name, "__pfx_") || text_after(name, "__cfi_"))
		return;
	function.rank = note_marker(text, name, function.start) + rank_of(name);
	demangle(name, scratch);
	function.origin.name = arena_strdup(names, buf_text(scratch));
	vec_push(out, function);
}

/* The kernel gives no sizes: each function runs to the next. */
static void keep_best_in_text(function_vec *functions, struct address_range text)
{
	size_t kept = 0;

	functions_sort(functions);
	vec_for_each(function, functions) {
		if (function->start < text.start || function->start >= text.end ||
		    (kept > 0 && functions->items[kept - 1].start == function->start))
			continue;
		if (kept > 0)
			functions->items[kept - 1].end = function->start;
		function->end = text.end;
		functions->items[kept++] = *function;
	}
	functions->count = kept;
}

void kallsyms_read(const char *path, struct kernel_text *ret)
{
	AUTO(arena) struct arena names = {};
	AUTO(buf) struct buf bytes = {};
	AUTO_FREE function_vec functions = {};
	AUTO_FREE char *line = NULL;
	struct kernel_text text = {};
	FILE *file = fopen(path, "re");
	struct error ignored;
	size_t capacity = 0;

	*ret = text;
	if (!file)
		return;
	while (getline(&line, &capacity, file) > 0)
		read_line(line, &text, &names, &bytes, &functions);
	fclose(file);
	keep_best_in_text(&functions, text.all);
	bytes.size = 0;
	table_write(&functions, &(struct code_details){}, SOURCE_SYMTAB, &bytes);
	if (functions.count > 0 && table_open(&bytes, &text.table, &ignored) == 0)
		*ret = text;
}
