/* JavaScript in Node. */
#include "languages/language.h"

static const struct wait_rule futex_waits[] = {
	{ "FutexEmulation::Wait", WAIT_LOCK }, /* Atomics.wait, which holds up an event loop */
	{},
};

static const struct wait_rules waits = {
	.in_futex = futex_waits,
};

static const char *const system_modules[] = { "libuv*", NULL };

const struct language javascript_language = {
	.waits = &waits,
	.system_modules = system_modules,
};
