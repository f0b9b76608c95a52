#include "collect/sandbox.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "collect/preflight.h"

static const cap_value_t kept_capabilities[] = {
	CAP_BPF,
	CAP_PERFMON, /* for captures, and CPUs that come online */
	CAP_SYS_PTRACE,
	CAP_CHECKPOINT_RESTORE, /* with the last, for /proc/PID/map_files */
	CAP_DAC_READ_SEARCH,
};

/* clang-format off */
static const char *const allowed_calls[] = {
	/* Sampling */
	"bpf", "perf_event_open", "pidfd_open", "process_vm_readv",
	/* Reading files */
	"read", "readv", "pread64", "preadv", "lseek", "close", "fstat", "newfstatat", "stat",
	"lstat", "statx", "fstatfs", "statfs", "readlink", "readlinkat", "getdents64", "access",
	"faccessat", "faccessat2", "getxattr",
	/* Descriptors that it holds or makes: the log, the server's socket, the workers' */
	"write", "writev", "sendto", "sendmsg", "recvfrom", "recvmsg", "shutdown",
	"dup3", "pipe2", "eventfd2", "memfd_create",
	/* Waiting */
	"poll", "ppoll", "epoll_create1", "epoll_ctl", "epoll_wait", "epoll_pwait", "futex",
	"nanosleep", "clock_nanosleep", "restart_syscall", "wait4", "waitid", "sched_yield",
	/* Memory */
	"brk", "mmap", "munmap", "mremap", "mprotect", "madvise",
	/* Itself */
	"exit", "exit_group", "getpid", "gettid", "getuid", "geteuid", "getgid", "getegid",
	"capget", "getrusage", "getrandom", "uname", "sysinfo", "clock_gettime", "gettimeofday",
	"time", "rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack", "rseq",
	"set_robust_list", "sched_getaffinity", "getcpu", "clock_getres",
};
/* clang-format on */

/* It stands in for the finer capabilities, where those were not given. */
static bool needs_sys_admin(void)
{
	return perf_needs_sys_admin() || !has_capability(CAP_BPF) || !has_capability(CAP_PERFMON) ||
	       !has_capability(CAP_CHECKPOINT_RESTORE);
}

static void keep_if_held(cap_t kept, cap_value_t capability)
{
	if (!has_capability(capability))
		return;
	cap_set_flag(kept, CAP_PERMITTED, 1, &capability, CAP_SET);
	cap_set_flag(kept, CAP_EFFECTIVE, 1, &capability, CAP_SET);
}

static int drop_capabilities(struct error *err)
{
	cap_t kept = cap_init();
	int code = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kept_capabilities); i++)
		keep_if_held(kept, kept_capabilities[i]);
	if (needs_sys_admin())
		keep_if_held(kept, CAP_SYS_ADMIN);
	if (!has_capability(CAP_DAC_READ_SEARCH))
		keep_if_held(kept, CAP_DAC_OVERRIDE);
	if (cap_set_proc(kept) < 0)
		code = error_errno(err, "cannot drop capabilities");
	cap_free(kept);
	return code;
}

static int allow_if(scmp_filter_ctx filter, int call, unsigned int argument, uint64_t mask,
		    uint64_t value)
{
	return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1,
				SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value));
}

static int add_rules(scmp_filter_ctx filter)
{
	static const int commands[] = { F_GETFD, F_SETFD, F_GETFL, F_DUPFD_CLOEXEC };
	const uint64_t writing = O_ACCMODE | O_CREAT | O_TRUNC;
	int code = 0;

	for (size_t i = 0; i < ARRAY_SIZE(allowed_calls) && !code; i++) {
		int call = seccomp_syscall_resolve_name(allowed_calls[i]);

		if (call != __NR_SCMP_ERROR)
			code = seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0);
	}
	/* Not openat2, whose flags are out of a filter's sight. */
	code = code ?: allow_if(filter, SCMP_SYS(openat), 2, writing, 0);
	/* Other commands take leases and locks, or send signals. */
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		code = code ?: allow_if(filter, SCMP_SYS(fcntl), 1, UINT32_MAX, commands[i]);
	/* A connected pair of this type can reach nothing but itself. */
	code = code  ?:
		       seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socketpair), 2,
					SCMP_A0(SCMP_CMP_EQ, AF_UNIX),
					SCMP_A1(SCMP_CMP_EQ, SOCK_STREAM | SOCK_CLOEXEC));
	code = code ?: allow_if(filter, SCMP_SYS(clone), 0, CLONE_THREAD, CLONE_THREAD);
	code = code ?: allow_if(filter, SCMP_SYS(kill), 1, UINT32_MAX, 0);
	code = code ?: allow_if(filter, SCMP_SYS(tgkill), 0, UINT32_MAX, getpid());
	/* A kprobe is attached again when late runtimes are loaded. */
	code = code ?: allow_if(filter, SCMP_SYS(ioctl), 1, UINT32_MAX, PERF_EVENT_IOC_ENABLE);
	code = code ?: allow_if(filter, SCMP_SYS(ioctl), 1, UINT32_MAX, PERF_EVENT_IOC_DISABLE);
	code = code ?: allow_if(filter, SCMP_SYS(prctl), 0, UINT32_MAX, PR_SET_NAME);
	code = code ?: allow_if(filter, SCMP_SYS(prlimit64), 2, UINT64_MAX, 0);
	/* Its flags are out of sight too. On ENOSYS, glibc falls back on clone. */
	return code ?: seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
}

static int filter_system_calls(struct error *err)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int code = filter ? add_rules(filter) ?: seccomp_load(filter) : -ENOMEM;

	seccomp_release(filter);
	if (!code)
		return 0;
	errno = -code;
	error_errno(err, "cannot install the collector's seccomp filter");
	return error_hint(err, "use a kernel built with CONFIG_SECCOMP_FILTER=y, and let the "
			       "seccomp call through any filter that smolderd is started under");
}

int sandbox_enter(struct error *err)
{
	return drop_capabilities(err) ?: filter_system_calls(err);
}
