/* Rust. */
#include "languages/language.h"

static const struct wait_rule futex_waits[] = {
	{ "::lock_contended", WAIT_LOCK },  { "::read_contended", WAIT_LOCK },
	{ "::write_contended", WAIT_LOCK }, { "RawMutex::lock_slow", WAIT_LOCK },
	{ "RawRwLock::lock_", WAIT_LOCK },  { "Condvar::wait", WAIT_IDLE },
	{ "thread::park", WAIT_IDLE },	    {},
};

static const struct wait_rules waits = {
	.in_futex = futex_waits,
};

static const char *const system_functions[] = { "std::*", "core::*", NULL };

const struct language rust_language = {
	.waits = &waits,
	.system_functions = system_functions,
};
