/* The answer with which a table of waits begins. */
#pragma once

#include "call.h"

/* Prints it if `top`, which has not been sent yet, asks for wall or off-CPU time as text. */
MUST_CHECK int lead_with_waiting(const struct invocation *invocation, const struct call *top,
				 struct error *err);
