#include "unwind/survey.h"

#include <stdio.h>

#include "unwind/table_build.h"

static void recognise(const struct code_file *code, const char *path, struct file_survey *survey)
{
	for (size_t i = 0; all_runtimes[i]; i++) {
		const struct runtime *runtime = all_runtimes[i];
		AUTO_FREE void *data = xcalloc(1, runtime->file_size + 1);
		AUTO(buf) struct buf note = {};

		survey->head.recognition =
			runtime->recognise(code->elf, code->fd, path, data, &note);
		if (survey->head.recognition != NOT_RECOGNISED) {
			survey->head.runtime = i;
			survey->runtime = (struct runtime_file){ runtime, .data = MOVE(data) };
			snprintf(survey->head.note, sizeof(survey->head.note), "%s",
				 buf_text(&note));
			return;
		}
	}
}

int survey_file(struct cursor request, int files[WORKER_FILES], struct buf *reply,
		struct error *err)
{
	AUTO(file_survey) struct file_survey survey = {};
	AUTO(code_file) struct code_file code = {};
	struct survey_head *head = &survey.head;
	struct survey_request asked;

	cursor_read(&request, &asked, sizeof(asked));
	if (code_file_open(&code, files[0], err) < 0)
		return error_code(err->code);
	if (!asked.table_only) {
		head->identified = file_identify(files[0], &head->identity, err) == 0;
		file_debug_links(files[0], &head->links);
		go_program_read(&code, &head->go);
		recognise(&code, cursor_string(&request), &survey);
	}
	head->table_code = unwind_table_build(&code, asked.max_table_bytes, &survey.table, err);
	if (head->table_code < 0)
		snprintf(head->table_problem, sizeof(head->table_problem), "%.255s", err->message);
	head->place = survey.table.place;
	buf_add(reply, head, sizeof(*head));
	if (head->recognition == RECOGNISED)
		buf_add(reply, survey.runtime.data, survey.runtime.runtime->file_size);
	buf_add(reply, survey.table.cells.items, survey.table.cells.count * sizeof(uint32_t));
	return 0;
}

static void decode_runtime(struct cursor *reply, struct file_survey *survey)
{
	struct runtime_file *file = &survey->runtime;

	for (size_t i = 0; all_runtimes[i] && survey->head.recognition != NOT_RECOGNISED; i++) {
		if (i == survey->head.runtime)
			file->runtime = all_runtimes[i];
	}
	if (!file->runtime)
		return;
	memcpy(file->note, survey->head.note, sizeof(file->note) - 1);
	if (survey->head.recognition != RECOGNISED)
		return;
	file->data = xcalloc(1, file->runtime->file_size + 1);
	cursor_read(reply, file->data, file->runtime->file_size);
}

int survey_decode(struct cursor reply, struct file_survey *ret, struct error *err)
{
	struct survey_head *head = &ret->head;

	cursor_read(&reply, head, sizeof(*head));
	head->table_problem[sizeof(head->table_problem) - 1] = '\0';
	file_identity_check(&head->identity);
	debug_links_check(&head->links);
	decode_runtime(&reply, ret);
	if (reply.failed || cursor_left(&reply) % sizeof(struct table_line) ||
	    (!head->table_code && !cursor_left(&reply)))
		return error_set(err, -EBADMSG, "its parser's reply is corrupt");
	ret->table.place = head->place;
	vec_resize(&ret->table.cells, cursor_left(&reply) / sizeof(uint32_t));
	cursor_read(&reply, ret->table.cells.items, cursor_left(&reply));
	return 0;
}

void file_survey_free(struct file_survey *survey)
{
	free(survey->runtime.data);
	unwind_table_free(&survey->table);
}
