#include "collect/resident.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <inttypes.h>
#include <unistd.h>

/* Processes between pauses: each that is new takes room in the ring. */
#define SLICE 64

static const char *const part_names[RESIDENT_PARTS] = {
	[RESIDENT_ANONYMOUS] = FRAME_ANONYMOUS,
	[RESIDENT_FILES] = "[files]",
	[RESIDENT_SHARED] = "[shared memory]",
};

/* The pages of files that the processes of one program in one service have. */
struct file_pages {
	uint64_t sum, most;
};

struct resident_row {
	size_t row;
	const struct memory_use *memory;
	size_t siblings; /* an index in the list of file_pages, or SIZE_MAX for a fork */
};

uint64_t pages_to_bytes(uint64_t pages)
{
	return pages * (uint64_t)getpagesize();
}

void label_memory_limit(const struct memory_use *memory, struct labels *labels)
{
	AUTO_FREE char *limit = xasprintf("%" PRIu64, pages_to_bytes(memory->limit));

	labels_set(labels, LABEL_MEMORY_LIMIT, memory->limit ? limit : NULL);
	labels_set(labels, LABEL_MEMORY_CGROUP, memory->limiter);
}

int residents_list(struct programs *programs, struct pause pause, resident_list *list,
		   struct error *err)
{
	AUTO_CLOSE int iterator = bpf_iter_create(bpf_link__fd(programs->list_resident));
	AUTO(buf) struct buf all = {};
	struct resident_record slice[SLICE];
	ssize_t size;

	if (iterator < 0)
		return error_errno(err, "cannot start a pass over processes");
	while ((size = read(iterator, slice, sizeof(slice)))) {
		if (size < 0 && errno != EAGAIN && errno != EINTR)
			return error_errno(err, "cannot pass over processes");
		buf_add(&all, slice, MAX(size, 0));
		if (pause.run(pause.context, err) < 0)
			return err->code;
	}
	for (size_t i = 0; i < all.size / sizeof(*slice); i++)
		vec_push(list, ((const struct resident_record *)all.data)[i]);
	return 0;
}

/* A child of vfork() has its parent's memory, and comes after it. */
void residents_keep_covered(resident_list *residents, struct name_sources *sources)
{
	AUTO(map) struct map spaces = {};
	size_t kept = 0;

	vec_for_each(resident, residents) {
		bool added;

		map_insert(&spaces, resident->mm, &added);
		if (added &&
		    namer_covers(sources, &(struct sample_key){ .process = resident->process }))
			residents->items[kept++] = *resident;
	}
	residents->count = kept;
}

void residents_prepare(const resident_list *residents, struct name_sources *sources, int64_t time)
{
	vec_for_each(resident, residents)
		namer_prepare(sources, &(struct sample_key){ .process = resident->process }, time);
}

static void add_entries(struct bucket *bucket, const struct resident_row *row, double file_share)
{
	for (size_t part = 0; part < RESIDENT_PARTS; part++) {
		const struct frame frame = { .name = part_names[part] };
		double bytes = (double)pages_to_bytes(row->memory->resident[part]) *
			       (part == RESIDENT_FILES ? file_share : 1);

		if (bytes > 0)
			bucket_add(bucket, row->row,
				   (struct bucket_entry){
					   profile_child(bucket->stacks, PROFILE_ROOT,
							 profile_frame(bucket->stacks, &frame)),
					   .samples = 1,
					   .weight = (uint64_t)(bytes *
								kind_row_scale(KIND_RSS,
									       bucket->length)) });
	}
}

void residents_fill_bucket(resident_list *residents, struct forks *forks, const struct namer *namer,
			   struct bucket *bucket)
{
	AUTO_FREE VEC(struct resident_row) rows = {};
	AUTO_FREE struct file_pages *files = xcalloc(residents->count + 1, sizeof(*files));
	AUTO(map) struct map programs = {};

	vec_for_each(resident, residents) {
		AUTO(labels) struct labels labels = {};
		struct resident_row *row;
		struct file_pages *pages;
		struct map_entry *program;
		bool added;

		if (!namer_labels(namer, &(struct sample_key){ .process = resident->process },
				  &labels))
			continue;
		labels_set(&labels, "thread", NULL);
		label_memory_limit(&resident->memory, &labels);
		row = vec_push(&rows, { bucket_row(bucket, KIND_RSS, &labels, 0), &resident->memory,
					SIZE_MAX });
		if (forks_take_share(forks, namer->sources->jobs, resident))
			continue;
		program = map_insert(&programs,
				     hash_string(labels_get(&labels, "service"), resident->program),
				     &added);
		if (added)
			program->value = programs.count - 1;
		row->siblings = program->value;
		pages = &files[row->siblings];
		pages->sum += resident->memory.resident[RESIDENT_FILES];
		pages->most = MAX(pages->most, resident->memory.resident[RESIDENT_FILES]);
	}
	vec_for_each(row, &rows) {
		struct file_pages pages =
			row->siblings != SIZE_MAX ? files[row->siblings] : (struct file_pages){};

		add_entries(bucket, row, pages.sum ? (double)pages.most / (double)pages.sum : 1);
	}
}
