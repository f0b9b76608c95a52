/* How Erlang's virtual machine is built for arm64. */
#pragma once

/* In its version, for the kind of JIT whose stacks can be read. */
#define ERLANG_JIT "jit"

/* The size of a process's `frame_pointer`, which comes before its `heap`. */
#define ERLANG_FRAME_POINTER_SIZE 0
