/* Erlang/OTP 25 to 29, and so Elixir. bpf/runtimes/erlang/erlang.h walks its frames. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime erlang_runtime;
