/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* How the description of an interpreter starts, if its file tells all that BPF needs to know. */
#pragma once

#include "bpf/runtimes/tls_layout.h"

struct script_description {
	__u64 secret; /* so that no process can forge another's ids */
	struct tls_layout tls;
};
