#include "unwind/tables.h"

#include <bpf/bpf.h>
#include <sys/eventfd.h>

#include "base/units.h"
#include "runtimes/sharing.h"
#include "unwind/survey.h"

#define MAX_HEAD_BYTES MIB(1) /* of a reply, before its table */

#define MIN_BUDGET KIB(64)
#define MAX_BUDGET GIB(2)

int tables_size_map(struct bpf_object *object, uint64_t budget, struct error *err)
{
	budget = budget ?: UNWIND_DEFAULT_BUDGET;
	if (budget < MIN_BUDGET || budget > MAX_BUDGET)
		return error_set(err, -EINVAL, "--unwind-budget must be from %s to %s",
				 format_size(MIN_BUDGET).text, format_size(MAX_BUDGET).text);
	return slabs_size_map(object, budget, err);
}

/* A file keeps its id, and is reported again by the next walk that needs it. */
static void evict(void *context, struct placed_table *table)
{
	struct unwind_tables *tables = context;
	size_t left = table->users;

	map_for_each(entry, &tables->files->by_id) {
		struct mapped_file *file = entry->pointer;

		if (file->table != table)
			continue;
		file->table = NULL;
		file->entry.table = (struct table_place){};
		files_publish(tables->files, file, FILE_WANTED, NULL);
		tables->files->probe->control->evictions++;
		table_space_release(&tables->space, table);
		if (--left == 0)
			return;
	}
}

static bool provide(void *context, size_t first_cell, size_t count)
{
	return slabs_make(&((struct unwind_tables *)context)->slabs, first_cell, count);
}

int tables_open(struct unwind_tables *tables, struct bpf_object *object, uint64_t budget,
		struct error *err)
{
	size_t lines = (budget ?: UNWIND_DEFAULT_BUDGET) / sizeof(struct table_line);

	if (slabs_open(&tables->slabs, object, err) < 0)
		return error_code(err->code);
	tables->space =
		(struct table_space){ tables->slabs.cells, lines * TABLE_LINE_CELLS,
				      .provide = provide, .evict = evict, .context = tables };
	return 0;
}

/* If its user has too many, the file's processes wait for descriptions of their own. */
static void describe_file(struct unwind_tables *tables, struct mapped_file *file)
{
	const struct runtime *runtime = file->runtime->runtime;
	struct runtime_description description = { .runtime = runtime->id };
	uint64_t key = file_description_key(file->entry.id);

	if (runtime_is_late(runtime->id))
		eventfd_write(tables->late_runtime_met, 1);
	file->entry.runtime = runtime->id;
	file->first_payer = file->user.payer;
	shares_charge(&tables->described, file->first_payer, 1);
	if (runtime->describe_file &&
	    runtime->describe_file(file->runtime, sharing_join(runtime->sharing),
				   description.words) &&
	    shares_room(&tables->described, file->first_payer, UNWIND_MAX_RUNTIMES))
		bpf_map_update_elem(tables->descriptions, &key, &description, BPF_ANY);
}

static void identify(struct unwind_tables *tables, struct mapped_file *file,
		     struct file_survey *survey)
{
	file->identified = true;
	file->identity = survey->head.identity;
	file->links = survey->head.links;
	file->entry.code_offset = file->identity.segments[0].offset & -(uint64_t)getpagesize();
	tables->files->identified++;
	if (*survey->head.go.release) {
		file->go = xmalloc(sizeof(*file->go));
		*file->go = survey->head.go;
	}
	if (!survey->runtime.runtime)
		return;
	file->runtime = xmalloc(sizeof(*file->runtime));
	*file->runtime = survey->runtime;
	if (MOVE(survey->runtime.data))
		describe_file(tables, file);
}

static int install(struct unwind_tables *tables, struct mapped_file *file,
		   const struct file_survey *survey, struct error *err)
{
	if (survey->head.table_code)
		return error_set(err, -ENOMEM, "%s", survey->head.table_problem);
	if (file->table)
		return 0;
	file->table = table_space_add(&tables->space, &survey->table, file->user.payer,
				      clock_monotonic() >> TICK_SHIFT);
	if (file->table && slabs_show(&tables->slabs, err) < 0) {
		table_space_release(&tables->space, MOVE(file->table));
		return error_code(err->code);
	}
	/* It may also have been evicted while the lock was let go. */
	if (!file->table)
		return error_set(err, -ENOMEM, "there is no room for its table of %s",
				 format_size(survey->table.cells.count * sizeof(uint32_t)).text);
	file->entry.table = file->table->place;
	files_publish(tables->files, file, FILE_READY, NULL);
	return 0;
}

static int run_survey(const struct unwind_tables *tables, const struct mapped_file *file, int fd,
		      struct file_survey *survey, struct error *err)
{
	struct survey_request asked = { tables->space.capacity * sizeof(uint32_t),
					file->identified };
	struct work_order order = { survey_file, .files = { fd, -1, -1 },
				    .max_reply = asked.max_table_bytes + MAX_HEAD_BYTES,
				    .owner = file->stamp.owner };
	struct file_stamp stamp = file->stamp;
	AUTO(buf) struct buf request = {};
	AUTO(buf) struct buf reply = {};
	int code;

	if (fd < 0)
		return error_set(err, -ESRCH, "it was gone before it could be read");
	buf_add(&request, &asked, sizeof(asked));
	buf_add_string(&request, file->path);
	order.request = cursor_over(request.data, request.size);
	code = workers_run(tables->workers, &order, &reply, err);

	UNLOCKED;
	if (code != -ETIME && mapped_has_changed(fd, &stamp))
		return error_set(err, -ESTALE, "it was overwritten before it was read");
	return code ?: survey_decode(cursor_over(reply.data, reply.size), survey, err);
}

static void read_file(struct job *job)
{
	struct unwind_tables *tables = job->context;
	struct mapped_file *file = job->subject;
	AUTO_JOB_CLOSE int fd = job->fd >= 0 ? job->fd : files_open_again(tables->files, file);
	AUTO(file_survey) struct file_survey survey = {};
	struct error err;
	int code = run_survey(tables, file, fd, &survey, &err);
	bool is_first = code == 0 && !file->identified && survey.head.identified;

	if (is_first)
		identify(tables, file, &survey);
	if (code < 0 || install(tables, file, &survey, &err) < 0)
		files_fail(tables->files, file, &err);
	file->job = NULL;
	if (is_first)
		tables->identified(tables->context, file,
				   files_hand_on(tables->files, LANE_NAMES, MOVE_FD(fd)));
	file->references--;
}

/* Or every sample in the file would send a copy of its stack, and leave none for other programs. */
static void note_stall(struct job *job)
{
	const struct unwind_tables *tables = job->context;
	struct mapped_file *file = job->subject;

	if (file->job == job)
		files_publish(tables->files, file, FILE_STALLED,
			      job->mount ? MOUNT_IS_STALLED : "its parser does not answer");
}

/* One large file takes as long as a hundred small ones, which need not wait for it. */
void tables_read(struct unwind_tables *tables, struct mapped_file *file, int fd)
{
	file->references++;
	file->job =
		jobs_add(tables->files->jobs,
			 &(struct job){ read_file, note_stall, tables, file, fd, LANE_TABLES,
					file->user, file->stamp.size, .mount = file->stamp.mount });
}

void tables_forget(struct unwind_tables *tables, struct mapped_file *file)
{
	uint64_t key = file_description_key(file->entry.id);

	if (file->entry.runtime) {
		bpf_map_delete_elem(tables->descriptions, &key);
		shares_charge(&tables->described, file->first_payer, -1);
	}
	if (file->entry.runtime && file->runtime->runtime->describe_file)
		sharing_leave(file->runtime->runtime->sharing);
	if (file->runtime)
		free(file->runtime->data);
	table_space_release(&tables->space, file->table);
	free(file->runtime);
	free(file->go);
}
