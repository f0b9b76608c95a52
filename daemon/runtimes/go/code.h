/* Reads Go's machine code. Each processor's folder in arch/ provides these. */
#pragma once

#include "base/cursor.h"

/* The address of the first global slice whose pointer and length the code loads, or 0. The code's
 * first byte is at `address`. */
uint64_t go_code_find_slice(struct cursor code, uint64_t address);

/* Where runtime.stackcheck, whose code this is, finds the running `g`: its offset from the thread
 * pointer. 0 if the code does not say. */
int32_t go_code_find_g(struct cursor code);
