/* HotSpot 11 to 25. bpf/runtimes/hotspot/hotspot.h walks its frames. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime hotspot_runtime;
