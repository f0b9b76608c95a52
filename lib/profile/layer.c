#include "profile/layer.h"

#include <fnmatch.h>

static const char *const system_modules[] = {
	"libc.so*", "libc-*.so",  "libpthread*",    "librt*",  "ld-*",	 "libstdc++*",
	"libc++*",  "libgcc_s*",  "*vdso*",	    "libjvm*", "libuv*", "libpython*",
	"python3*", "libevent-*", "libevent_core*", NULL,
};

/* What programs start and wait through, for frames that name no module and static executables. */
static const char *const system_functions[] = {
	"__*",
	"_start",
	"clone",
	"clone3",
	"start_thread",
	"libc.so*",
	"pthread_*",
	"futex*",
	"lll_*",
	"sem_*wait*",
	"syscall",
	"*nanosleep*",
	"sleep",
	"usleep",
	"pause",
	"sigwait*",
	"epoll_*wait*",
	"poll",
	"ppoll",
	"select",
	"pselect",
	"read",
	"readv",
	"pread*",
	"write",
	"writev",
	"pwrite*",
	"recv",
	"recvfrom",
	"recvmsg",
	"send",
	"sendto",
	"sendmsg",
	"accept",
	"accept4",
	"connect",
	"fsync",
	"fdatasync",
	"flock",
	"wait",
	"wait4",
	"waitpid",
	"waitid",
	"std::*",
	"core::*",
	"runtime.*",
	"syscall.*",
	"java.*",
	"jdk.*",
	"sun.*",
	"* (threading.py)",
	"* (queue.py)",
	"* (selectors.py)",
	"* (socket.py)",
	"\\[*",
	NULL,
};

static const char *const scheduler_functions[] = {
	"schedule*",	       "__schedule*",	 "io_schedule*", "preempt_schedule*",
	"finish_task_switch*", "context_switch", NULL,
};

static bool is_listed(const char *const *patterns, const char *name)
{
	for (; name && *patterns; patterns++)
		if (fnmatch(*patterns, name, 0) == 0)
			return true;
	return false;
}

enum layer frame_layer(const struct frame *frame)
{
	const char *name = frame_plain_name(frame);

	if (frame->kind == FRAME_LABEL)
		return LAYER_LABEL;
	if (is_listed(scheduler_functions, name) && (frame->kind == FRAME_KERNEL || !frame->module))
		return LAYER_SCHEDULER;
	if (frame->kind == FRAME_KERNEL)
		return LAYER_KERNEL;
	if ((frame->kind != FRAME_JIT && is_listed(system_modules, frame->module)) ||
	    is_listed(system_functions, name))
		return LAYER_SYSTEM;
	return LAYER_OWN;
}

const char *layer_name(enum layer layer)
{
	return layer == LAYER_SCHEDULER ? "scheduler" : layer == LAYER_SYSTEM ? "system" : NULL;
}
