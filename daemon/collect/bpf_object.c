#include "collect/bpf_object.h"

/* The compiler does not list these among the dependencies, so mk/bpf.mk does. */
__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"sampler_start:\n"
	".incbin \"sampler.bpf.o\"\n"
	"sampler_end:\n"
	".balign 8\n"
	"late_start:\n"
	".incbin \"late.bpf.o\"\n"
	"late_end:\n"
	".popsection\n");

/* Hidden, or arm64 would reach them through the GOT, which has no entries for local labels. */
extern __attribute__((visibility("hidden"))) const char sampler_start[], sampler_end[],
	late_start[], late_end[];

struct bpf_object *sampler_open(bool with_late_runtimes)
{
	/* Without the path, libbpf looks in modules for a type that this kernel lacks. That takes
	 * CAP_SYS_ADMIN, and with an older libbpf the whole load fails without it. */
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "sampler",
		    .btf_custom_path = "/sys/kernel/btf/vmlinux");

	if (with_late_runtimes)
		return bpf_object__open_mem(late_start, late_end - late_start, &options);
	return bpf_object__open_mem(sampler_start, sampler_end - sampler_start, &options);
}

const char *sampler_compiler(const struct bpf_object *object)
{
	size_t size;

	return bpf_map__initial_value(bpf_object__find_map_by_name(object, ".rodata.compiler"),
				      &size);
}
