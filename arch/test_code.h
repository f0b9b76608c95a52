/* Machine code for the tests' workloads, which are built with no flags of the Makefile's.
 *
 *   BARE_CALL        assembly that calls its argument, with rubbish for a frame pointer
 *   LINKED_CALL      the bytes of a function that calls its argument, and keeps a frame pointer
 *   SLEEP_ON_STACK   assembly that moves to the stack %0, and makes system call %1 for ever */
#pragma once

#ifdef __aarch64__
#define BARE_CALL                                                                      \
	"sub sp, sp, #64; str x29, [sp, #8]; str x30, [sp, #40]; mov x29, #7; blr x0;" \
	"ldr x29, [sp, #8]; ldr x30, [sp, #40]; add sp, sp, #64; ret"
/* stp x29, x30, [sp, #-48]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #48; ret */
#define LINKED_CALL \
	"\xfd\x7b\xbd\xa9\xfd\x03\x00\x91\x00\x00\x3f\xd6\xfd\x7b\xc3\xa8\xc0\x03\x5f\xd6"
#define SLEEP_ON_STACK                                                                        \
	"mov sp, %0; mov x29, %0; 1: mov x0, 0; mov x1, 0; mov x2, 0; mov x3, 0; mov x8, %1;" \
	"svc 0; b 1b"
#else
#define BARE_CALL                                                        \
	"push %rbp; push %rbx; sub $40, %rsp; mov $7, %ebp; call *%rdi;" \
	"add $40, %rsp; pop %rbx; pop %rbp; ret"
/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
#define LINKED_CALL "\x55\x48\x89\xe5\xff\xd7\x5d\xc3"
#define SLEEP_ON_STACK                                                                           \
	"mov %0, %%rsp; mov %0, %%rbp; 1: xor %%edi, %%edi; xor %%esi, %%esi; xor %%edx, %%edx;" \
	"xor %%r10d, %%r10d; mov %1, %%eax; syscall; jmp 1b"
#endif
