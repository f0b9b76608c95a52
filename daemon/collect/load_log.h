/* Keeps what libbpf and the kernel's verifier say while the BPF programs load, so that a failure
 * can quote them. With SMOLDER_DEBUG_BPF set, all of it is also printed. For one thread. */
#pragma once

#include <stdbool.h>

struct load_log {
	char program[64]; /* the last one that libbpf complained of, if any */
	char reason[256]; /* the verifier's last words, or else libbpf's first complaint */
	bool by_verifier;
};

/* Starts afresh. The log lives for ever, and fills as libbpf speaks. */
const struct load_log *load_log_start(void);
