/* Python. */
#include "languages/language.h"

static const struct wait_rule futex_waits[] = {
	{ FRAME_GIL, WAIT_LOCK },
	{ "take_gil", WAIT_LOCK },
	{ "PyEval_RestoreThread", WAIT_LOCK },
	{ "Semaphore.acquire (threading.py)", WAIT_LOCK },
	{ "Condition.wait (threading.py)", WAIT_IDLE },
	{ "SimpleQueue_get", WAIT_IDLE },
	{ "_queue.cpython-", WAIT_IDLE },
	{ "Thread.join (threading.py)", WAIT_CHILD },
	{ "_shutdown (threading.py)", WAIT_CHILD },
	{ "_WorkItem.run (thread.py)", WAIT_LOCK }, /* a pool's thread that has a task */
	{ "_worker (thread.py)", WAIT_IDLE },
	{ "PyThread_acquire_lock", WAIT_LOCK },
	{ "_PyParkingLot_Park", WAIT_LOCK },
	{},
};

static const char *const system_modules[] = { "libpython*", "python3*", NULL };

static const char *const system_functions[] = { "* (threading.py)", "* (queue.py)",
						"* (selectors.py)", "* (socket.py)", NULL };

const struct language python_language = {
	.futex_waits = futex_waits,
	.system_modules = system_modules,
	.system_functions = system_functions,
};
