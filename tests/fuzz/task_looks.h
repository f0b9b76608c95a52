/* Takes a few looks with one reader, as the collector would, at the memory of process_memory.h. */
#pragma once

#include "process_memory.h"
#include "runtimes/memory_pieces.h"
#include "tasks/draw.h"
#include "tasks/tally.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void runtime_read_pieces(const struct runtime_process *process, const struct memory_piece *pieces,
			 size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!runtime_read(process, pieces[i].address, pieces[i].into, pieces[i].size))
			memset(pieces[i].into, 0, pieces[i].size);
}

struct fuzzed_looks {
	struct task_draw draw;
	struct task_tallies tallies;
};

static void check_task(struct task_look *look, size_t index, const struct parked_task *task)
{
	struct fuzzed_looks *looks = look->context;

	if (index >= looks->draw.handles.count || task->count > TASK_STACK_WORDS ||
	    task->labels_size > sizeof(task->labels))
		abort();
	task_tallies_add(&looks->tallies, task, task_draw_scale(&looks->draw, index));
}

/* Frees the look's state. */
static void take_looks(const struct task_reader *reader, struct task_look *look)
{
	struct fuzzed_looks looks = {};

	look->report = check_task;
	look->context = &looks;
	for (int i = 0; i < 2; i++) {
		struct error err = {};

		look->tables.count = look->handles.count = 0;
		if (reader->list(look, &err) < 0)
			break;
		task_draw_choose(&looks.draw, look, reader->most);
		if (looks.draw.handles.count > reader->most)
			abort();
		reader->read(look, looks.draw.handles.items, looks.draw.handles.count);
		task_tallies_end_look(&looks.tallies, SECOND, true, i);
	}
	look->context = NULL;
	reader->forget(look->state);
	vec_free(&look->tables);
	vec_free(&look->handles);
	task_draw_free(&looks.draw);
	task_tallies_free(&looks.tallies);
}
