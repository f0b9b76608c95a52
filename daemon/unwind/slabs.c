#include "unwind/slabs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>

#include "bpf/unwind/table.h"
#include "targets/jobs.h"

#define SLAB_CELLS ((size_t)TABLE_SLAB_LINES * TABLE_LINE_CELLS)
#define SLAB_BYTES (TABLE_SLAB_LINES * sizeof(struct table_line))

int slabs_size_map(struct bpf_object *object, uint64_t budget, struct error *err)
{
	struct bpf_map *map = bpf_object__find_map_by_name(object, "unwind_tables");

	if (!map || bpf_map__set_max_entries(map, howmany(budget, SLAB_BYTES)) < 0)
		return error_errno(err, "cannot size the unwind tables");
	return 0;
}

int slabs_open(struct slabs *slabs, struct bpf_object *object, struct error *err)
{
	const struct bpf_map *map = bpf_object__find_map_by_name(object, "unwind_tables");
	size_t count = bpf_map__max_entries(map);
	void *cells = mmap(NULL, count * SLAB_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (cells == MAP_FAILED)
		return error_errno(err, "cannot set addresses aside for the unwind tables");
	*slabs = (struct slabs){ cells, .map = bpf_map__fd(map) };
	while (slabs->all.count < count)
		vec_push(&slabs->all, { .fd = -1 });
	return 0;
}

static bool make_slab(struct slabs *slabs, size_t index)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
	AUTO_CLOSE int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "unwind_slab", sizeof(uint32_t),
					   sizeof(struct table_line), TABLE_SLAB_LINES, &options);

	if (fd < 0 || mmap(slabs->cells + index * SLAB_CELLS, SLAB_BYTES, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED)
		return false;
	slabs->all.items[index].fd = MOVE_FD(fd);
	slabs->bytes += SLAB_BYTES;
	return true;
}

bool slabs_make(struct slabs *slabs, size_t first_cell, size_t count)
{
	for (size_t i = first_cell / SLAB_CELLS; i < howmany(first_cell + count, SLAB_CELLS); i++) {
		if (slabs->all.items[i].fd < 0 && !make_slab(slabs, i))
			return false;
	}
	return true;
}

static int show_slab(int map, uint32_t index, int fd, struct error *err)
{
	UNLOCKED;

	job_await_mount(0);
	if (bpf_map_update_elem(map, &index, &fd, BPF_ANY) < 0)
		return error_errno(err, "cannot give BPF the memory for its table");
	return 0;
}

/* Two jobs may both show one slab, since neither may go on before that is done. */
int slabs_show(struct slabs *slabs, struct error *err)
{
	vec_for_each(slab, &slabs->all) {
		if (slab->fd < 0 || slab->is_shown)
			continue;
		if (show_slab(slabs->map, slab - slabs->all.items, slab->fd, err) < 0)
			return error_code(err->code);
		slab->is_shown = true;
	}
	return 0;
}
