/* The runtimes that each new file is offered to. daemon/unwind/runtime.h says how to add one. */
#include "unwind/runtime.h"

const struct runtime *const all_runtimes[] = {
	NULL,
};
