#include "tasks/watch.h"

#include "runtimes/go/goroutines.h"
#include "runtimes/hotspot/virtual_threads.h"
#include "runtimes/id_cache.h"
#include "runtimes/python/asyncio.h"

static const struct task_reader *reader_for(const struct mapped_file *file,
					    const struct image *image)
{
	if (!image)
		return file->go ? &goroutine_reader : NULL;
	switch (file->runtime->runtime->id) {
	case RUNTIME_PYTHON:
		return &asyncio_reader;
	case RUNTIME_HOTSPOT:
		return &virtual_thread_reader;
	default:
		return NULL;
	}
}

struct task_watch *task_watch_new(uint64_t key, struct process_ids ids, struct mapped_file *file,
				  struct image *image)
{
	const struct task_reader *reader = reader_for(file, image);
	struct task_watch *watch;
	int64_t now = clock_monotonic();

	if (!reader)
		return NULL;
	watch = xmalloc(sizeof(*watch));
	*watch = (struct task_watch){ key,
				      ids,
				      reader,
				      image,
				      { ids.pid, .tid = ids.pid },
				      .draw.random = now,
				      .tallies.payer = ids.payer,
				      .moved = now };
	watch->look = (struct task_look){ image ? &image->process : &watch->process, .file = file };
	file->references++;
	if (image)
		image->references++;
	return watch;
}

struct look_results {
	struct task_watch *watch;
	struct task_tally **found; /* for each handle: where its last task was counted, or NULL */
};

static void count_task(struct task_look *look, size_t index, const struct parked_task *task)
{
	struct look_results *results = look->context;
	struct task_watch *watch = results->watch;

	results->found[index] =
		task_tallies_add(&watch->tallies, task, task_draw_scale(&watch->draw, index));
}

static void read_tasks(struct task_watch *watch)
{
	struct task_draw *draw = &watch->draw;

	task_draw_choose(draw, &watch->look, watch->reader->most);

	size_t count = draw->handles.count;
	AUTO_FREE struct task_tally **found = xcalloc(count + 1, sizeof(struct task_tally *));
	AUTO_FREE bool *unusual = xcalloc(count + 1, sizeof(*unusual));
	struct look_results results = { watch, found };

	watch->look.report = count_task;
	watch->look.context = &results;
	watch->reader->read(&watch->look, draw->handles.items, count);
	watch->look.context = NULL;
	for (size_t i = 0; i < count; i++)
		unusual[i] = found[i] && task_tally_is_unusual(found[i]);
	task_draw_follow(draw, unusual, watch->reader->most);
}

static void take_look(struct job *job)
{
	struct task_watch *watch = job->subject;
	int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID), cost;
	struct error err = {};
	int code;

	watch->look.tables.count = watch->look.handles.count = 0;
	code = watch->reader->list(&watch->look, &err);
	if (code == 0)
		read_tasks(watch);
	id_cache_unpin();
	free(MOVE(watch->problem));
	if (code < 0 && code != -EAGAIN)
		watch->problem = xasprintf("%s%s%s", err.message, *err.hint ? "; " : "", err.hint);
	/* A process that had no tasks at the last look may have had none for most of the time
	 * since. */
	if (watch->misses)
		watch->owed = MIN(watch->owed, SECOND);
	watch->misses = code < 0 ? watch->misses + 1 : 0;
	if (task_tallies_end_look(&watch->tallies, watch->owed, watch->draw.run <= 1,
				  clock_monotonic()))
		watch->moved = clock_monotonic();

	/* The first looks learn the layout and the names, and say nothing of what the rest cost. */
	cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
	watch->cost += (MIN(cost, 4 * watch->cost + MILLISECOND / 2) - watch->cost) / 8;
	watch->spent += cost;
	watch->looks++;
	watch->owed = 0;
	watch->job = NULL;
}

/* A look that is merely late also stands for the time that it has missed. */
void task_watch_look(struct task_watch *watch, struct job_pool *jobs, int64_t span)
{
	if (watch->job && watch->job->stalled_since)
		return;
	watch->owed += span;
	if (!watch->job)
		watch->job =
			jobs_add(jobs, &(struct job){ take_look, .subject = watch,
						      .lane = LANE_TASKS, .asker = watch->ids });
}

void task_watch_free(struct task_watch *watch)
{
	watch->reader->forget(watch->look.state);
	watch->look.file->references--;
	if (watch->image)
		watch->image->references--;
	vec_free(&watch->look.tables);
	vec_free(&watch->look.handles);
	task_draw_free(&watch->draw);
	task_tallies_free(&watch->tallies);
	free(watch->problem);
	free(watch);
}
