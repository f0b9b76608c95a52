#include "unwind/unwinder.h"

#include <bpf/libbpf.h>
#include <sys/mman.h>

#include "base/text.h"
#include "base/units.h"
#include "collect/intake.h"
#include "naming/quality.h"
#include "naming/resolve.h"

#define MIN_BUDGET KIB(64)
#define MAX_BUDGET GIB(2)

struct shared_memory {
	void *start;
	size_t size;
};

struct unwinder {
	struct shared_memory tables, control;
	struct files files;
	struct copies copies;
	struct images images;
	struct resolver resolver;
	struct quality quality;
	struct intake intake;
	char *warning;
};

int unwinder_prepare(struct bpf_object *object, uint64_t budget, struct error *err)
{
	struct bpf_map *tables = bpf_object__find_map_by_name(object, "unwind_tables");

	budget = budget ?: UNWIND_DEFAULT_BUDGET;
	if (budget < MIN_BUDGET || budget > MAX_BUDGET)
		return error_set(err, -EINVAL, "--unwind-budget must be from %s to %s",
				 format_size(MIN_BUDGET).text, format_size(MAX_BUDGET).text);
	if (!tables || bpf_map__set_max_entries(tables, budget / sizeof(struct table_line)) < 0)
		return error_errno(err, "cannot size the unwind tables");
	return 0;
}

static int map_array(struct bpf_object *object, const char *name, struct shared_memory *ret,
		     struct error *err)
{
	struct bpf_map *map = bpf_object__find_map_by_name(object, name);
	size_t size = (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map);
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	if (start == MAP_FAILED)
		return error_errno(err, "cannot map %s", name);
	*ret = (struct shared_memory){ start, size };
	return 0;
}

static void connect_parts(struct unwinder *unwinder, struct bpf_object *object,
			  struct symbols *symbols)
{
	struct files *files = &unwinder->files;
	struct intake *intake = &unwinder->intake;

	files->map = bpf_object__find_map_fd_by_name(object, "unwind_files");
	files->symbols = symbols;
	files->control = intake->probe.control = unwinder->control.start;
	files_init(files, unwinder->tables.start, unwinder->tables.size / sizeof(uint32_t));
	files->descriptions = bpf_object__find_map_fd_by_name(object, "unwind_processes");
	unwinder->images.map = files->descriptions;
	unwinder->images.jit = jit_names_new(0);
	unwinder->copies.files = unwinder->images.files = unwinder->quality.files = files;
	unwinder->resolver.files = intake->files = files;
	unwinder->resolver.copies = intake->copies = &unwinder->copies;
	unwinder->resolver.images = intake->images = &unwinder->images;
	intake->probe.program =
		bpf_program__fd(bpf_object__find_program_by_name(object, "unwind_probe"));
}

static int choose_method(struct unwinder *unwinder, struct error *err)
{
	int result = text_equal(getenv("SMOLDER_UNWIND") ?: "", "copy") ?
			     error_set(err, -ENOTSUP, "SMOLDER_UNWIND is set to copy") :
			     probe_test_mappings(&unwinder->intake.probe, err);

	if (result != -ENOTSUP)
		return result;
	unwinder->files.control->copy_only = true;
	unwinder->warning =
		xasprintf("User stacks are unwound from copies, at most a few hundred a "
			  "second and with no runtime's frames: %s.",
			  err->message);
	return 0;
}

int unwinder_new(struct bpf_object *object, struct symbols *symbols, struct unwinder **ret,
		 struct error *err)
{
	AUTO(unwinder) struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));
	int ring = bpf_object__find_map_fd_by_name(object, "unwind_records");

	intake_init(&unwinder->intake);
	if (map_array(object, "unwind_tables", &unwinder->tables, err) < 0 ||
	    map_array(object, "unwind_control", &unwinder->control, err) < 0)
		return error_code(err->code);
	connect_parts(unwinder, object, symbols);
	if (choose_method(unwinder, err) < 0 || intake_open(&unwinder->intake, ring, err) < 0)
		return error_code(err->code);
	*ret = MOVE(unwinder);
	return 0;
}

int unwinder_start(struct unwinder *unwinder, struct error *err)
{
	return intake_start(&unwinder->intake, err);
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	intake_close(&unwinder->intake);
	resolver_free(&unwinder->resolver);
	quality_free(&unwinder->quality);
	copies_free(&unwinder->copies);
	images_free(&unwinder->images);
	files_free(&unwinder->files);
	if (unwinder->tables.start)
		munmap(unwinder->tables.start, unwinder->tables.size);
	if (unwinder->control.start)
		munmap(unwinder->control.start, unwinder->control.size);
	free(unwinder->warning);
	free(unwinder);
}

void unwinder_wait(struct unwinder *unwinder, int64_t timeout)
{
	int64_t deadline = clock_monotonic() + timeout;

	intake_wait(&unwinder->intake, deadline);
	timeout = deadline - clock_monotonic();
	symbols_wait(unwinder->files.symbols, MAX(timeout, 0));
}

bool unwinder_is_pending(struct unwinder *unwinder, const __u64 *words, uint32_t count)
{
	struct intake *intake = &unwinder->intake;
	bool pending;

	pthread_mutex_lock(&intake->lock);
	pending = intake->drains_done != intake->drains_asked ||
		  resolver_is_pending(&unwinder->resolver, words, count);
	pthread_mutex_unlock(&intake->lock);
	return pending;
}

void unwinder_resolve(struct unwinder *unwinder, const __u64 *words, uint32_t count,
		      enum stack_end end, struct profile *profile, struct resolved_stack *ret)
{
	pthread_mutex_lock(&unwinder->intake.lock);
	resolver_add_stack(&unwinder->resolver, words, count, end, profile, ret);
	pthread_mutex_unlock(&unwinder->intake.lock);
}

void unwinder_count(struct unwinder *unwinder, const char *executable,
		    const struct resolved_stack *stack, uint64_t samples)
{
	quality_count(&unwinder->quality, executable, stack, samples);
}

void unwinder_end_bucket(struct unwinder *unwinder)
{
	int64_t now = clock_monotonic();

	pthread_mutex_lock(&unwinder->intake.lock);
	copies_end_bucket(&unwinder->copies, now);
	images_end_bucket(&unwinder->images, now);
	files_end_bucket(&unwinder->files, now);
	pthread_mutex_unlock(&unwinder->intake.lock);
	quality_end_bucket(&unwinder->quality, now);
}

void unwinder_status(struct unwinder *unwinder, struct json_writer *json)
{
	const struct files *files = &unwinder->files;

	pthread_mutex_lock(&unwinder->intake.lock);
	jw_object(json, "unwinding");
	jw_string(json, "method", files->control->copy_only ? "copy" : "kernel");
	jw_int(json, "table_bytes", files->space.used * sizeof(uint32_t));
	jw_int(json, "table_budget", unwinder->tables.size);
	jw_int(json, "tables", files->space.tables.count);
	jw_int(json, "evictions", files->space.evictions);
	jw_int(json, "files", files->active);
	jw_int(json, "processes", unwinder->images.by_id.count);
	jw_int(json, "copies", unwinder->copies.walked);
	jw_int(json, "copies_refused", files->control->copies_refused);
	jw_int(json, "jit_name_bytes", jit_names_bytes(unwinder->images.jit));
	jw_end_object(json);
	quality_write(&unwinder->quality, json);
	pthread_mutex_unlock(&unwinder->intake.lock);
}

const char *unwinder_warning(const struct unwinder *unwinder)
{
	return unwinder->warning;
}
