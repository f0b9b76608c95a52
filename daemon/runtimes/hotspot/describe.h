/* Works out what BPF needs to walk one HotSpot process. */
#pragma once

#include "runtimes/hotspot/tables.h"

/* Fills in all of `vm` but its process. -EAGAIN while the VM starts up. */
MUST_CHECK int hotspot_describe(struct hotspot_vm *vm, const struct hotspot_exports *exports,
				struct error *err);
