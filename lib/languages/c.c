/* C and C++, with glibc or musl. Functions are listed too, for static programs and for imported
 * frames that name no module. */
#include "languages/language.h"

static const struct wait_rule futex_waits[] = {
	{ "lll_lock_wait", WAIT_LOCK },
	{ "pthread_mutex_", WAIT_LOCK },
	{ "pthread_rwlock_", WAIT_LOCK },
	{ "pthread_once", WAIT_LOCK },
	{ "__cxa_guard_acquire", WAIT_LOCK },
	{ "pthread_join", WAIT_CHILD },
	{ "pthread_clockjoin", WAIT_CHILD },
	{ "pthread_timedjoin", WAIT_CHILD },
	{ "std::thread::join", WAIT_CHILD },
	{ "pthread_cond_", WAIT_IDLE },
	{},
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
	.futex_waits = futex_waits,
	.system_modules = system_modules,
	.system_functions = system_functions,
};
