/* Names kernel frames.
 *
 * The kernel's own text never changes, so it is read once from /proc/kallsyms. Modules and BPF
 * programs come and go, and reuse addresses, so bpf/kernel_names.h names those at the moment of the
 * sample and puts a token in the stack. A "word" is either. For one thread. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct bpf_object;
struct kernel_symbols;

/* `object` is loaded, includes bpf/kernel_names.h, and outlives the result. Call it before sampling
 * starts and before CAP_SYSLOG is dropped. Where kallsyms hides addresses, all words are tokens. */
MUST_CHECK int kernel_symbols_new(struct bpf_object *object, struct kernel_symbols **ret,
				  struct error *err);
void kernel_symbols_free(struct kernel_symbols *kernel);
DEFINE_AUTO(kernel_symbols, kernel_symbols_free);

/* The frame for a word from kernel_word(); its name is "[kernel]" if unknown. Its strings are valid
 * until the next call. */
struct frame kernel_symbols_find(struct kernel_symbols *kernel, uint64_t word);

/* Whether the word is in the scheduler's or the locks' own code, which the kernel also leaves out
 * when it says where a task sleeps. */
bool kernel_symbols_is_scheduler(struct kernel_symbols *kernel, uint64_t word);
