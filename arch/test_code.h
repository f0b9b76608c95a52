/* What tests need of a machine. Workloads are built with no ARCH, so this asks the compiler.
 *
 *   BARE_CALL        assembly that calls its argument, with rubbish for a frame pointer
 *   LINKED_CALL      the bytes of a function that calls its argument, and keeps a frame pointer
 *   SLEEP_ON_STACK   assembly that moves to the stack %0, and makes system call %1 for ever
 *   PAD_AFTER_CALL   the bytes of two functions, of which the last has a frame of 16 bytes
 *   LIBRARY_FOLDER   where Debian keeps libraries, and LOADER, the dynamic linker's name there */
#pragma once

#ifdef __aarch64__
#include "arm64/test_code.h"
#else
#include "x86_64/test_code.h"
#endif
