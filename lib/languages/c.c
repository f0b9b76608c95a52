/* C and C++, with glibc or musl. Functions are listed too, for static programs and for imported
 * frames that name no module. */
#include "languages/language.h"

static const struct wait_rule futex_waits[] = {
	{ "lll_lock_wait", WAIT_LOCK },		{ "pthread_mutex_", WAIT_LOCK },
	{ "pthread_rwlock_", WAIT_LOCK },	{ "pthread_once", WAIT_LOCK },
	{ "__cxa_guard_acquire", WAIT_LOCK },	{ "Mutex::LockSlow", WAIT_LOCK }, /* Abseil */
	{ "PGSemaphoreLock", WAIT_LOCK },	/* PostgreSQL's lightweight locks */
	{ "_M_futex_wait_until", WAIT_RESULT }, /* std::future, in libstdc++ */
	{ "__assoc_sub_state::", WAIT_RESULT }, /* and in libc++ */
	{ "pthread_join", WAIT_CHILD },		{ "pthread_clockjoin", WAIT_CHILD },
	{ "pthread_timedjoin", WAIT_CHILD },	{ "std::thread::join", WAIT_CHILD },
	{ "pthread_cond_", WAIT_IDLE },		{},
};

/* PostgreSQL waits for nearly everything in epoll. A stripped build still exports these names. */
static const struct wait_rule epoll_waits[] = {
	{ "ProcSleep", WAIT_LOCK },
	{ "LockBufferForCleanup", WAIT_LOCK },
	{ "pg_sleep", WAIT_SLEEP },
	{ "secure_write", WAIT_NETWORK },
	{ "SyncRepWaitForLSN", WAIT_NETWORK },
	{},
};

static const char *const request_handlers[] = { "PortalRun", NULL }; /* a query, in PostgreSQL */

static const struct wait_rules waits = {
	.in_futex = futex_waits,
	.in_epoll = epoll_waits,
	.request_handlers = request_handlers,
};

static const char *const system_modules[] = { "libc.so*",   "libc-*.so",      "libpthread*",
					      "librt*",	    "ld-*",	      "libstdc++*",
					      "libc++*",    "libgcc_s*",      "*vdso*",
					      "libevent-*", "libevent_core*", NULL };

static const char *const system_functions[] = {
	"__*",	     "_start",	  "clone",   "clone3",	   "start_thread", "libc.so*",
	"pthread_*", "futex*",	  "lll_*",   "sem_*wait*", "syscall",	   "*nanosleep*",
	"sleep",     "usleep",	  "pause",   "sigwait*",   "epoll_*wait*", "poll",
	"ppoll",     "select",	  "pselect", "read",	   "readv",	   "pread*",
	"write",     "writev",	  "pwrite*", "recv",	   "recvfrom",	   "recvmsg",
	"send",	     "sendto",	  "sendmsg", "accept",	   "accept4",	   "connect",
	"fsync",     "fdatasync", "flock",   "wait",	   "wait4",	   "waitpid",
	"waitid",    "std::*",	  NULL
};

const struct language c_language = {
	.waits = &waits,
	.system_modules = system_modules,
	.system_functions = system_functions,
};
