/* What a runtime can ask the collector to do for one of its processes. */
#include <sys/stat.h>

#include "runtimes/id_cache.h"
#include "runtimes/images.h"
#include "targets/locate.h"

#define MAX_WAITING_SOURCES 4096
#define MAX_REPLY	    MIB(4)

struct source_errand {
	char *path;
	worker_task *parse;
	struct buf request;
	runtime_parsed *done;
};

void runtime_ask(struct runtime_process *process, const void *data, size_t size)
{
	image_deliver(process->record, data, size);
}

bool runtime_parse(const struct runtime_process *process, worker_task *parse, struct cursor request,
		   struct buf *reply)
{
	struct image *image = process->record;
	struct work_order order = { parse, request, { -1, -1, -1 }, .max_reply = MAX_REPLY };
	struct error ignored;

	if (!image)
		return parse(request, order.files, reply, &ignored) == 0;
	order.owner = image->ids.uid;
	return workers_run(image->images->workers, &order, reply, &ignored) == 0;
}

static void open_source(struct probe *probe, struct process_ids ids, const char *path,
			struct work_order *order, uint64_t *size)
{
	UNLOCKED;
	AUTO(vantage) struct vantage vantage = vantage_of_process(ids);
	struct stat status;

	if (vantage.root < 0)
		vantage_use_host(&vantage);
	order->files[0] = locate_regular(&vantage, path);
	if (order->files[0] < 0 || fstat(order->files[0], &status) < 0)
		return;
	order->owner = mapped_owner(probe, order->files[0]);
	*size = MIN((uint64_t)status.st_size, MIB(16));
}

static void parse_source(struct job *job)
{
	struct source_errand *source = job->context;
	struct image *image = job->subject;
	struct allowance *allowance = &image->images->parsing[image->ids.payer];
	struct work_order order = { source->parse,
				    cursor_over(source->request.data, source->request.size),
				    { -1, -1, -1 },
				    .max_reply = MAX_REPLY };
	AUTO(buf) struct buf reply = {};
	struct error ignored;
	uint64_t size = 0;

	if (allowance_left(allowance, clock_monotonic())) {
		open_source(image->images->files->probe, job->asker, source->path, &order, &size);
		allowance_pay_for_parsing(allowance, size);
	}
	if (size && workers_run(image->images->workers, &order, &reply, &ignored) == 0)
		source->done(&image->process, order.request, cursor_over(reply.data, reply.size));
	id_cache_unpin();
	image->references--;
	job_close(&order.files[0]);
	buf_free(&source->request);
	free(source->path);
	free(source);
}

void runtime_parse_file(struct runtime_process *process, const char *path, worker_task *parse,
			struct cursor request, runtime_parsed *done)
{
	struct image *image = process->record;
	struct job_pool *jobs = image ? image->images->files->jobs : NULL;
	struct source_errand *source;

	if (!jobs || !jobs_have_room(jobs, LANE_SOURCE, image->ids.payer, MAX_WAITING_SOURCES))
		return;
	source = xmalloc(sizeof(*source));
	*source = (struct source_errand){ xstrdup(path), parse, .done = done };
	buf_add(&source->request, request.at, cursor_left(&request));
	image->references++;
	jobs_add(jobs, &(struct job){ parse_source, .context = source, image, .lane = LANE_SOURCE,
				      .asker = image->ids });
}
