/* x86-64's part of arch/test_code.h. */
#pragma once

#define BARE_CALL                                                        \
	"push %rbp; push %rbx; sub $40, %rsp; mov $7, %ebp; call *%rdi;" \
	"add $40, %rsp; pop %rbx; pop %rbp; ret"
/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
#define LINKED_CALL "\x55\x48\x89\xe5\xff\xd7\x5d\xc3"
#define SLEEP_ON_STACK                                                                           \
	"mov %0, %%rsp; mov %0, %%rbp; 1: xor %%edi, %%edi; xor %%esi, %%esi; xor %%edx, %%edx;" \
	"xor %%r10d, %%r10d; mov %1, %%eax; syscall; jmp 1b"

/* push %rbx; call elsewhere; nop; and then: endbr64; push %rbp; call *%rdi; ud2 */
#define PAD_AFTER_CALL "\x53\xe8\0\0\1\0\x90\xf3\x0f\x1e\xfa\x55\xff\xd7\x0f\x0b"

#define LIBRARY_FOLDER "lib/x86_64-linux-gnu/"
#define LOADER	       "ld-linux-x86-64.so.2"
