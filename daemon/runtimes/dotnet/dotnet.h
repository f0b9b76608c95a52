/* .NET 8 to 10, on CoreCLR. bpf/runtimes/dotnet/dotnet.h walks its frames. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime dotnet_runtime;
