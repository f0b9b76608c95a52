#include "collect/rooms.h"

#include <bpf/libbpf.h>
#include <sys/mman.h>

#include "base/text.h"

static void read_file(void *context, struct mapped_file *file, int fd)
{
	tables_read(&((struct name_sources *)context)->tables, file, fd);
}

static void resume_copies(void *context, struct mapped_file *file)
{
	copies_resume(&((struct name_sources *)context)->copies, file->entry.id);
}

static void read_names(void *context, struct mapped_file *file, int fd)
{
	symbols_add(((struct name_sources *)context)->symbols, file, fd);
}

static void make_common(void *context, struct mapped_file *file)
{
	if (file->table)
		table_space_make_common(&((struct name_sources *)context)->tables.space,
					file->table);
}

static void forget_file(void *context, struct mapped_file *file)
{
	struct name_sources *sources = context;

	tables_forget(&sources->tables, file);
	symbols_forget(sources->symbols, file);
}

static void forget_image(void *context, struct image *image)
{
	jit_names_forget(&((struct name_sources *)context)->jit, image);
}

/* NULL on failure. */
static struct unwind_control *map_control(struct bpf_object *object, struct error *err)
{
	void *start = mmap(NULL, sizeof(struct unwind_control), PROT_READ | PROT_WRITE, MAP_SHARED,
			   bpf_object__find_map_fd_by_name(object, "unwind_control"), 0);

	if (start != MAP_FAILED)
		return start;
	(void)error_errno(err, "cannot map the unwinder's settings");
	return NULL;
}

static void connect_rooms(struct name_sources *sources, const struct collector_options *options,
			  struct bpf_object *object)
{
	int descriptions = bpf_object__find_map_fd_by_name(object, "unwind_processes");
	struct files *files = &sources->files;
	const struct symbols_options wanted = {
		.budget = options->symbol_budget,
		.debug_dirs = options->debug_dirs.items,
		.debug_dir_count = options->debug_dirs.count,
		.debuginfod_urls = options->debuginfod_urls.items,
		.debuginfod_url_count = options->debuginfod_urls.count,
	};

	sources->jobs = jobs_new();
	sources->servers = bpf_object__find_map_fd_by_name(object, "servers");
	sources->probe = (struct probe){ bpf_program__fd(bpf_object__find_program_by_name(
						 object, "unwind_probe")),
					 .lock = PTHREAD_MUTEX_INITIALIZER };
	*files = (struct files){ sources->jobs, &sources->probe,
				 bpf_object__find_map_fd_by_name(object, "unwind_files"),
				 .hooks = { sources, read_file, resume_copies, make_common,
					    forget_file } };
	sources->images = (struct images){ files, sources->workers, descriptions, forget_image,
					   .context = sources };
	sources->tables = (struct unwind_tables){ files, sources->workers, descriptions, read_names,
						  .context = sources };
	sources->copies = (struct copies){ files, .space = &sources->tables.space };
	sources->listings = (struct listings){ &sources->copies, .images = &sources->images };
	sources->symbols = symbols_new(&wanted, files, sources->workers);
	sources->jit.images = &sources->images;
	sources->resolver = (struct resolver){ files, &sources->copies, &sources->images,
					       sources->symbols, .jit = &sources->jit };
	sources->quality = (struct quality){ files, .symbols = sources->symbols };
}

static int choose_method(struct name_sources *sources, struct error *err)
{
	sources->probe.control->page_size = getpagesize();

	int result = text_equal(getenv("SMOLDER_UNWIND") ?: "", "copy") ?
			     error_set(err, -ENOTSUP, "SMOLDER_UNWIND is set to copy") :
			     probe_test_mappings(&sources->probe, err);

	if (result != -ENOTSUP)
		return result;
	sources->probe.control->copy_only = true;
	sources->warning = xasprintf("User stacks are unwound from copies, at most a few hundred a "
				     "second and with no runtime's frames: %s.",
				     err->message);
	return 0;
}

int rooms_open(struct name_sources *sources, const struct collector_options *options,
	       struct programs *programs, struct error *err)
{
	struct bpf_object *object = programs->object;

	connect_rooms(sources, options, object);
	sources->probe.control = map_control(object, err);
	if (!sources->probe.control ||
	    tables_open(&sources->tables, object, options->unwind_budget, err) < 0 ||
	    process_table_new(options, &sources->files, programs->sent_processes,
			      &sources->processes, err) < 0 ||
	    kernel_symbols_new(object, &sources->kernel, err) < 0)
		return error_code(err->code);
	return choose_method(sources, err);
}

void rooms_end_bucket(struct name_sources *sources, int64_t named_until)
{
	int64_t now = clock_monotonic();
	HOLD(jobs_lock(sources->jobs));

	catalog_end_bucket(&sources->catalog);
	process_table_end_bucket(sources->processes);
	copies_end_bucket(&sources->copies, now);
	listings_end_bucket(&sources->listings);
	jit_names_end_bucket(&sources->jit, named_until);
	images_end_bucket(&sources->images, now);
	symbols_end_bucket(sources->symbols);
	files_end_bucket(&sources->files, now);
	quality_end_bucket(&sources->quality, now);
	workers_end_bucket(sources->workers);
}

bool rooms_are_busy(struct name_sources *sources, int64_t time)
{
	HOLD(jobs_lock(sources->jobs));

	return jobs_are_pending(sources->jobs, time);
}
