/* Names module and BPF code at the moment of the sample.
 *
 * Such code may be gone, and its address reused, by the end of the bucket. So the kernel is asked
 * for the name now, and the stack keeps a token: a hash of the name, with the top bit clear, which
 * no kernel address has. daemon/naming/kernel.c is the other half. */
#pragma once

#define KERNEL_NAME_WORDS 16

/* As printk's %ps writes it: "function [module]", or "function". */
struct kernel_name {
	__u64 words[KERNEL_NAME_WORDS];
};

struct kernel_layout {
	__u64 text_start, text_end; /* what user space can name by itself */
	__u64 modules_loaded;	    /* starts at 1; stays 0 where loads cannot be counted */
};

#ifdef __bpf__

struct kernel_token {
	__u64 token, modules_loaded;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct kernel_layout);
} kernel_layout SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, struct kernel_name);
} kernel_names SEC(".maps");

/* By address, because the kernel searches a module's symbols one by one. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, struct kernel_token);
} kernel_tokens SEC(".maps");

static __always_inline struct kernel_layout *kernel_layout_get(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&kernel_layout, &zero);
}

/* Attached to module_load. A new module may lie where an old one did. */
SEC("raw_tp")
int count_module_load(void *context __attribute__((unused)))
{
	struct kernel_layout *layout = kernel_layout_get();

	if (layout)
		__sync_fetch_and_add(&layout->modules_loaded, 1);
	return 0;
}

/* What a stack keeps for a kernel address. For a return address, pass it less one. */
GLOBAL __u64 kernel_word(__u64 address)
{
	static const char format[] = "%ps";
	const __u64 bpf_prefix = 0x676f72705f667062;	 /* "bpf_prog" */
	const __u64 bpf_trampoline = 0x6d6172745f667062; /* "bpf_tram" */
	struct kernel_layout *layout = kernel_layout_get();
	struct kernel_name name = {};
	struct kernel_token fresh = {};
	struct kernel_token *known;
	__u64 key = address;

	if (!layout || (address >= layout->text_start && address < layout->text_end))
		return address;
	fresh.modules_loaded = layout->modules_loaded;
	known = bpf_map_lookup_elem(&kernel_tokens, &key);
	if (known && known->modules_loaded == fresh.modules_loaded &&
	    bpf_map_lookup_elem(&kernel_names, &known->token))
		return known->token;

	/* With no symbol, %ps writes the address. */
	if (bpf_snprintf((char *)&name, sizeof(name), format, &key, sizeof(key)) < 0 ||
	    (__u16)name.words[0] == ('0' | 'x' << 8))
		return address;
#pragma unroll
	for (int i = 0; i < KERNEL_NAME_WORDS; i++) {
		fresh.token = (fresh.token ^ name.words[i]) * 0x9e3779b97f4a7c15ULL;
		fresh.token ^= fresh.token >> 32;
	}
	fresh.token = fresh.token >> 1 | 1;
	if (!bpf_map_lookup_elem(&kernel_names, &fresh.token))
		bpf_map_update_elem(&kernel_names, &fresh.token, &name, BPF_NOEXIST);

	/* Nothing counts loads of BPF code, which is quick to look up anyway. */
	if (fresh.modules_loaded && name.words[0] != bpf_prefix && name.words[0] != bpf_trampoline)
		bpf_map_update_elem(&kernel_tokens, &key, &fresh, BPF_ANY);
	return fresh.token;
}

#endif
