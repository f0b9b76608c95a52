/* The step from a table of waits to the holders of its locks. */
#pragma once

#include "call.h"

/* Call after `top` has been answered and shown. Prints nothing if its threads hardly waited for
 * locks. */
MUST_CHECK int show_main_holders(const struct invocation *invocation, const struct call *top,
				 struct error *err);
