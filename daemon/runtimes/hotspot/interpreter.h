/* Finds the instructions of HotSpot's interpreter at which a frame is incomplete. It generates them
 * as it starts, and no table lists them, so they are known by their bytes. */
#pragma once

#include "runtimes/hotspot/vm.h"

/* Fills in the description's interpreter and edges. Returns false if they are not as expected. */
bool hotspot_find_interpreter(struct hotspot_vm *vm);
