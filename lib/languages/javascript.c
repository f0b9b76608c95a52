/* JavaScript in Node. */
#include "languages/language.h"

static const struct wait_rule futex_waits[] = {
	{ "FutexEmulation::Wait", WAIT_LOCK }, /* Atomics.wait, which holds up an event loop */
	{},
};

static const char *const system_modules[] = { "libuv*", NULL };

const struct language javascript_language = {
	.futex_waits = futex_waits,
	.system_modules = system_modules,
};
