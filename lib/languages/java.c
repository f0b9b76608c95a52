/* Java, and the other languages of the JVM. */
#include "languages/language.h"

static const struct wait_rule futex_waits[] = {
	{ "InNewThread", WAIT_IDLE }, /* the launcher, which waits for the whole program */
	{ "java.lang.Thread.join", WAIT_CHILD },
	{ "ObjectMonitor::wait", WAIT_IDLE },
	{ "ObjectMonitor::enter", WAIT_LOCK },
	{ "ObjectMonitor::EnterI", WAIT_LOCK },
	{ "JavaThread::sleep", WAIT_SLEEP },
	{ "JVM_Sleep", WAIT_SLEEP },
	{ "java.lang.Thread.sleep", WAIT_SLEEP },
	{ "concurrent.Semaphore.acquire", WAIT_LOCK },
	{ "StampedLock.acquire", WAIT_LOCK },
	{ "ReentrantLock.lock", WAIT_LOCK },
	{ "ReadLock.lock", WAIT_LOCK },
	{ "WriteLock.lock", WAIT_LOCK },
	{},
};

static const char *const system_modules[] = { "libjvm*", NULL };

static const char *const system_functions[] = { "java.*", "jdk.*", "sun.*", NULL };

const struct language java_language = {
	.futex_waits = futex_waits,
	.system_modules = system_modules,
	.system_functions = system_functions,
};
