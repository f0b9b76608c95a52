/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* All that depends on the processor is in a folder of arch/, and the Makefile's ARCH picks one.
 *
 * The headers beside this one say what such a folder must provide, and the rest of Smolder includes
 * only those. The exception is a language runtime, which includes its own part of the folder:
 *
 *     #include MACHINE_RUNTIME(v8.h) */
#pragma once

#define MACHINE_QUOTE(path) #path
#define MACHINE_PATH(path)  MACHINE_QUOTE(path)
/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define MACHINE(file)	      MACHINE_PATH(arch/ARCH/file)
#define MACHINE_RUNTIME(file) MACHINE_PATH(arch/ARCH/runtimes/file)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */
