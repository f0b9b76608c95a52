/* Works out from a runtime's file what bpf/runtimes/tls.h needs. The file is untrusted. */
#pragma once

#include "binary/code_file.h"
#include "bpf/runtimes/tls_layout.h"

/* `code` is the address of any of its functions. Returns false, having set only where the code is,
 * if the file has no thread-local variables. */
bool tls_layout_find(const struct code_file *file, uint64_t code, struct tls_layout *ret);
