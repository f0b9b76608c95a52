/* Go. */
#include "languages/language.h"

static const struct wait_rule futex_waits[] = {
	{ "runtime.lock2", WAIT_LOCK },
	{ "runtime.notesleep", WAIT_IDLE },
	{ "runtime.notetsleep", WAIT_IDLE },
	{},
};

static const char *const system_functions[] = { "runtime.*", "syscall.*", NULL };

const struct language go_language = {
	.futex_waits = futex_waits,
	.system_functions = system_functions,
};
