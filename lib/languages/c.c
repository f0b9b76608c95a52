/* C and C++, with glibc or musl. Functions are listed too, for static programs and for imported
 * frames that name no module. */
#include "languages/language.h"

static const struct wait_rule futex_waits[] = {
	{ "lll_lock_wait", WAIT_LOCK },
	{ "pthread_mutex_", WAIT_LOCK },
	{ "pthread_rwlock_", WAIT_LOCK },
	{ "pthread_once", WAIT_LOCK },
	{ "__cxa_guard_acquire", WAIT_LOCK },
	/* Abseil's mutex, and PostgreSQL's lightweight locks. */
	{ "Mutex::LockSlow", WAIT_LOCK },
	{ "PGSemaphoreLock", WAIT_LOCK },
	/* std::future, in libstdc++ and in libc++. */
	{ "_M_futex_wait_until", WAIT_RESULT },
	{ "__assoc_sub_state::", WAIT_RESULT },
	{ "pthread_join", WAIT_CHILD },
	{ "pthread_clockjoin", WAIT_CHILD },
	{ "pthread_timedjoin", WAIT_CHILD },
	{ "std::thread::join", WAIT_CHILD },
	{ "pthread_cond_", WAIT_IDLE },
	{},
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

static const struct layer_rule files[] = {
	LAYER_RULE(LAYER_RUNTIME, "*/include/c++/*", "*/lib/gcc/*", "*/lib/clang/*",
		   "/usr/include/*-linux-*/bits/*"),
	LAYER_RULE(LAYER_LIBRARY, "/usr/include/*", "/usr/local/include/*", "*/third_party/*",
		   "*/vendor/*", "*/_deps/*", "*/.conan*/*", "*/vcpkg*/*"),
	{},
};

static const struct layer_rule modules[] = {
	LAYER_RULE(LAYER_RUNTIME, "libc.so*", "libc-*.so", "libc.musl*", "libm.so*", "libm-*.so",
		   "libmvec.so*", "libpthread*", "librt[.-]*", "libdl[.-]*", "ld-*", "ld.so*",
		   "libstdc++*", "libc++*", "libgcc_s*", "libgomp*", "libomp*", "*vdso*"),
	/* Of languages whose own frames come only from a perf map, if at all. */
	LAYER_RULE(LAYER_INTERPRETER, "luajit*", "libluajit*"),
	{},
};

static const struct layer_rule names[] = {
	LAYER_RULE(LAYER_RUNTIME, "__*", "_start", "_init", "_fini", "_dl_*", "_IO_*", "_int_*",
		   "clone", "clone3", "start_thread", "execute_native_thread_routine", "pthread_*",
		   "futex*", "lll_*", "sem_*wait*", "syscall", "nanosleep", "clock_nanosleep",
		   "clock_gettime", "sleep", "usleep", "pause", "sigwait*", "epoll_*wait*", "poll",
		   "ppoll", "select", "pselect", "read", "readv", "pread", "pread64", "write",
		   "writev", "pwrite", "pwrite64", "recv", "recvfrom", "recvmsg", "send", "sendto",
		   "sendmsg", "accept", "accept4", "connect", "fsync", "fdatasync", "flock", "wait",
		   "wait4", "waitpid", "waitid", "malloc", "malloc_consolidate", "calloc",
		   "realloc", "free", "cfree", "memcpy", "memmove", "memset", "memcmp", "memchr",
		   "strlen", "strcmp", "strncmp", "qsort", "qsort_r", "printf", "fprintf",
		   "snprintf", "vfprintf", "vsnprintf", "operator new*", "operator delete*",
		   "std::*", "_ZNSt*", "_ZNKSt*", "_ZSt*"),
	LAYER_RULE(LAYER_LIBRARY, "boost::*", "absl::*", "folly::*", "fmt::*",
		   "google::protobuf::*", "grpc::*", "grpc_core::*", "Eigen::*", "nlohmann::*",
		   "spdlog::*", "tcmalloc::*", "tc_*", "je_*", "_rjem_*", "mi_*"),
	/* What PostgreSQL waits and wakes through, whatever for. */
	LAYER_RULE(LAYER_LIBRARY, "WaitEventSetWait", "WaitLatch*", "SetLatch", "PGSemaphore*"),
	{},
};

const struct language c_language = {
	.waits = &waits,
	.files = files,
	.modules = modules,
	.names = names,
};
