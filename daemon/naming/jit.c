#include "naming/jit.h"

#include <signal.h>

#include "naming/jit_file.h"
#include "naming/jit_tidy.h"

#define MAX_OPEN	 88
#define MAX_READ	 MIB(16) /* for each process and bucket */
#define MAX_SEARCH_PAUSE 32	 /* buckets */

/* What hangs on the record of an image that runs generated code. */
struct jit_code {
	struct jit_map map;
	struct jit_file file; /* kept open, so that the process's last samples can be named */
	struct jit_progress progress;
	uint64_t size, size_read; /* of the file, when it was last looked at and last read */

	uint64_t next_search, used_in; /* buckets */
	uint64_t next_dump_search, dump_search_pause;
	bool has_job, wants_reading;
	int64_t asked, prepared_for, read_at;
};

static void close_file(struct jit_names *jit, struct image *image)
{
	shares_charge(&jit->open, image->ids.payer, -(image->jit->file.fd >= 0));
	jobs_close(jit->images->files->jobs, MOVE_FD(image->jit->file.fd), image->ids);
}

/* Once a bucket, since the process may have made its file, or put a new one in its place. */
static void search(struct jit_names *jit, struct image *image)
{
	struct jit_code *code = image->jit;
	bool for_dump = jit->bucket >= code->next_dump_search && code->file.fd < 0;
	struct process_ids ids = image->ids;
	pid_t pid = image->process.pid;
	struct jit_file found;

	code->next_search = jit->bucket + 1;
	{
		UNLOCKED;
		found = jit_file_find(pid, ids, for_dump);
	}
	if (for_dump) {
		code->dump_search_pause =
			found.fd >= 0 ? 0 : CLAMP(2 * code->dump_search_pause, 1, MAX_SEARCH_PAUSE);
		code->next_dump_search = jit->bucket + code->dump_search_pause;
	}
	if (found.fd < 0)
		return;
	if (found.inode != code->file.inode) {
		code->progress = (struct jit_progress){};
		code->size = code->size_read = 0;
	}
	shares_charge(&jit->open, ids.payer, code->file.fd < 0);
	job_close(&code->file.fd);
	code->file = found;
	jit->images->files->probe->control->stamped[image->process.image % STAMPED_SLOTS] =
		image->process.image;
}

static void note_growth(struct jit_code *code)
{
	uint64_t size;
	int64_t time;

	{
		UNLOCKED;
		if (!jit_file_measure(&code->file, &size, &time))
			return;
	}
	if (size != code->size || time > code->read_at)
		code->size_read = 0;
	if (size != code->size)
		jit_map_date(&code->map, size, time);
	code->size = size;
}

static void read_file(struct jit_names *jit, struct image *image, int64_t began)
{
	struct jit_code *code = image->jit;
	size_t room =
		jit_map_bytes(&code->map) + shares_room(&jit->bytes, image->ids.payer, JIT_BUDGET);
	struct jit_request request = { code->file.format, code->progress, MAX_READ };
	struct work_order order = { jit_file_decode,
				    cursor_over(&request, sizeof(request)),
				    { code->file.fd, -1, -1 },
				    2 * MAX_READ,
				    .owner = image->ids.uid };
	AUTO(buf) struct buf reply = {};
	struct cursor entries;
	struct error ignored;

	if (room < KIB(256) || workers_run(jit->images->workers, &order, &reply, &ignored) < 0)
		return;
	entries = cursor_over(reply.data, reply.size);
	cursor_read(&entries, &code->progress, sizeof(code->progress));
	shares_charge(&jit->bytes, image->ids.payer, -(int64_t)jit_map_bytes(&code->map));
	jit_map_add(&code->map, entries, MIN(room, JIT_BUDGET / 2));
	shares_charge(&jit->bytes, image->ids.payer, (int64_t)jit_map_bytes(&code->map));
	code->size_read = code->progress.offset;
	code->read_at = began;
}

static void add_job(struct jit_names *jit, struct image *image);

static void look(struct job *job)
{
	struct jit_names *jit = job->context;
	struct image *image = job->subject;
	struct jit_code *code = image->jit;
	bool reads = code->wants_reading;

	code->wants_reading = false;
	code->asked = 0;
	if (jit->bucket >= code->next_search || (reads && code->file.fd < 0))
		search(jit, image);
	if (code->file.fd >= 0)
		note_growth(code);
	if (reads && code->file.fd >= 0 && code->size != code->size_read)
		read_file(jit, image, job->started);
	if (reads && !shares_room(&jit->open, image->ids.payer, MAX_OPEN))
		close_file(jit, image);
	code->has_job = false;
	image->references--;
	if (code->asked)
		add_job(jit, image);
}

static void add_job(struct jit_names *jit, struct image *image)
{
	struct jit_code *code = image->jit;

	code->asked = code->asked ?: clock_monotonic();
	if (code->has_job)
		return;
	code->has_job = true;
	image->references++;
	jobs_add(jit->images->files->jobs,
		 &(struct job){ look, .context = jit, image, .lane = LANE_PROCESS,
				.asker = image->ids, .cause = code->asked });
}

static struct jit_code *use_code(struct jit_names *jit, struct image *image)
{
	if (!image->jit) {
		image->jit = xmalloc(sizeof(*image->jit));
		*image->jit = (struct jit_code){ .file.fd = -1 };
	}
	image->jit->used_in = jit->bucket;
	return image->jit;
}

void jit_names_watch(struct jit_names *jit, struct image *image)
{
	const struct jit_code *code = use_code(jit, image);

	if (code->file.fd >= 0 || (jit->bucket >= code->next_search &&
				   shares_room(&jit->open, image->ids.payer, MAX_OPEN)))
		add_job(jit, image);
}

void jit_names_prepare(struct jit_names *jit, struct image *image, int64_t time)
{
	struct jit_code *code = use_code(jit, image);

	if (code->prepared_for >= time)
		return;
	code->prepared_for = time;
	code->wants_reading = true;
	add_job(jit, image);
}

void jit_names_name(struct jit_names *jit, const struct image *image, uint64_t address,
		    int64_t time, struct profile *profile, struct named_offset *ret)
{
	const char *name = image->jit ? jit_map_find(&image->jit->map, address, time) : NULL;
	struct frame frame = { .name = "[jit]", .kind = FRAME_JIT };

	if (name)
		frame = jit_tidy(name, &jit->scratch);
	ret->naming = name ? NAMING_NAMED : NAMING_NO_JIT_MAP;
	ret->frames[0] = profile_frame(profile, &frame);
	ret->count = 1;
}

void jit_names_end_bucket(struct jit_names *jit, int64_t named_until)
{
	jit->bytes = (struct shares){};
	map_for_each(entry, &jit->images->by_id) {
		struct image *image = entry->pointer;
		struct jit_code *code = image->jit;

		if (!code)
			continue;
		jit_map_forget_before(&code->map, named_until);
		/* One that exited just now may have samples in the bucket that has begun. */
		if (code->used_in < jit->bucket && !code->has_job) {
			close_file(jit, image);
			if (kill(image->process.pid, 0) < 0 && errno == ESRCH)
				jit_map_free(&code->map);
		}
		shares_charge(&jit->bytes, image->ids.payer, (int64_t)jit_map_bytes(&code->map));
	}
	jit->bucket++;
}

void jit_names_forget(struct jit_names *jit, struct image *image)
{
	if (!image->jit)
		return;
	close_file(jit, image);
	jit_map_free(&image->jit->map);
	free(image->jit);
}
