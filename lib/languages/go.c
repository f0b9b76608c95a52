/* Go. */
#include "languages/language.h"

static const struct wait_rule futex_waits[] = {
	{ "runtime.lock2", WAIT_LOCK },
	{ "runtime.notesleep", WAIT_IDLE },
	{ "runtime.notetsleep", WAIT_IDLE },
	{},
};

static const struct wait_rules waits = {
	.in_futex = futex_waits,
};

static const char *const system_functions[] = { "runtime.*", "syscall.*", NULL };

const struct language go_language = {
	.waits = &waits,
	.system_functions = system_functions,
};
