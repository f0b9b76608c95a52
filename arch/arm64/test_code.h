/* arm64's part of arch/test_code.h. */
#pragma once

#define BARE_CALL                                                                      \
	"sub sp, sp, #64; str x29, [sp, #8]; str x30, [sp, #40]; mov x29, #7; blr x0;" \
	"ldr x29, [sp, #8]; ldr x30, [sp, #40]; add sp, sp, #64; ret"
/* stp x29, x30, [sp, #-48]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #48; ret */
#define LINKED_CALL \
	"\xfd\x7b\xbd\xa9\xfd\x03\x00\x91\x00\x00\x3f\xd6\xfd\x7b\xc3\xa8\xc0\x03\x5f\xd6"
#define SLEEP_ON_STACK                                                                        \
	"mov sp, %0; mov x29, %0; 1: mov x0, 0; mov x1, 0; mov x2, 0; mov x3, 0; mov x8, %1;" \
	"svc 0; b 1b"

/* str x30, [sp, #-48]!; bl elsewhere; nop; and then: bti c; str x30, [sp, #-16]!; blr x0; brk */
#define PAD_AFTER_CALL                                     \
	"\xfe\x0f\x1d\xf8\x00\x40\x00\x94\x1f\x20\x03\xd5" \
	"\x5f\x24\x03\xd5\xfe\x0f\x1f\xf8\x00\x00\x3f\xd6\x00\x00\x20\xd4"

#define LIBRARY_FOLDER "lib/aarch64-linux-gnu/"
#define LOADER	       "ld-linux-aarch64.so.1"
