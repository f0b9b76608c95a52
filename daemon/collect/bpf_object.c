#include "collect/bpf_object.h"

/* The compiler does not list this among the dependencies, so mk/bpf.mk does. */
__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"sampler_start:\n"
	".incbin \"sampler.bpf.o\"\n"
	"sampler_end:\n"
	".popsection\n");

extern const char sampler_start[], sampler_end[];

struct bpf_object *sampler_open(void)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "sampler");

	return bpf_object__open_mem(sampler_start, sampler_end - sampler_start, &options);
}

const char *sampler_compiler(const struct bpf_object *object)
{
	size_t size;

	return bpf_map__initial_value(bpf_object__find_map_by_name(object, ".rodata.compiler"),
				      &size);
}
