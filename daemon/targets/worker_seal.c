#include "targets/worker_seal.h"

#include <fcntl.h>
#include <grp.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/buf.h"

/* Debian reserves this id, and systemd leaves it unused. It is not nobody's, since any process can
 * kill or stop the others of its user. */
#define OWN_ID 65521

/* Opened before the change of user, which makes /proc/self root's. A worker could not open its own,
 * so it inherits a raised score. Failing costs only the preference. */
static int oom_score = -1;
static char usual_oom_score[16];

static void open_oom_score(void)
{
	oom_score = open("/proc/self/oom_score_adj", O_RDWR | O_CLOEXEC);
	if (oom_score >= 0 && read(oom_score, usual_oom_score, sizeof(usual_oom_score) - 1) <= 0)
		close(MOVE_FD(oom_score));
}

static void set_oom_score(const char *score)
{
	UNUSED ssize_t written = oom_score >= 0 ? pwrite(oom_score, score, strlen(score), 0) : 0;
}

pid_t seal_fork_worker(void)
{
	pid_t pid;

	set_oom_score("1000");
	pid = fork();
	if (pid == 0)
		descriptor_auto(&oom_score);
	else
		set_oom_score(usual_oom_score);
	return pid;
}

int seal_drop_privileges(int keep, struct error *err)
{
	cap_t none = cap_init();
	int status;

	for (int fd = 0; fd < keep; fd++)
		if (fd != STDERR_FILENO)
			close(fd);
	close_range(MAX(keep, STDERR_FILENO) + 1, ~0U, 0);
	/* Or a descriptor that arrives later would be taken for standard output. */
	while (open("/dev/null", O_RDWR) == STDIN_FILENO)
		;
	open_oom_score();

	/* Root without CAP_SETUID, or in a user namespace that has no such id, stays root. */
	if (geteuid() == 0 && setgroups(0, NULL) == 0 && setresgid(OWN_ID, OWN_ID, OWN_ID) == 0 &&
	    setresuid(OWN_ID, OWN_ID, OWN_ID) < 0 && errno != EPERM && errno != EINVAL)
		status = -1;
	else
		status = cap_set_proc(none);
	cap_free(none);
	if (status < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return error_errno(err, "cannot drop privileges");
	return 0;
}

/* What is mapped already, which under a sanitizer is terabytes. */
static uint64_t data_bytes(void)
{
	AUTO(buf) struct buf text = {};
	struct error ignored;
	unsigned long long pages = 0;

	if (buf_read_file(&text, "/proc/self/statm", KIB(1), &ignored) < 0 ||
	    sscanf(buf_text(&text), "%*u %*u %*u %*u %*u %llu", &pages) != 1)
		return 0;
	return pages * sysconf(_SC_PAGESIZE);
}

static int lower_limit(int resource, uint64_t value)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) < 0)
		return -1;
	limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, value);
	return setrlimit(resource, &limit);
}

int seal_limit_worker(int leash, struct error *err)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || fcntl(leash, F_SETSIG, SIGKILL) < 0 ||
	    fcntl(leash, F_SETOWN, getpid()) < 0 || fcntl(leash, F_SETFL, O_ASYNC) < 0 ||
	    lower_limit(RLIMIT_DATA, data_bytes() + WORKER_MEMORY) < 0 ||
	    lower_limit(RLIMIT_CPU, WORKER_CPU_SECONDS) < 0 || lower_limit(RLIMIT_CORE, 0) < 0)
		return error_errno(err, "cannot limit the worker");
	return 0;
}

int seal_worker(int leash, struct error *err)
{
	static const int allowed[] = {
		SCMP_SYS(brk),		SCMP_SYS(recvmsg), SCMP_SYS(exit),
		SCMP_SYS(exit_group),	SCMP_SYS(fstat),   SCMP_SYS(futex),
		SCMP_SYS(lseek),	SCMP_SYS(madvise), SCMP_SYS(mmap),
		SCMP_SYS(mremap),	SCMP_SYS(munmap),  SCMP_SYS(newfstatat),
		SCMP_SYS(pread64),	SCMP_SYS(read),	   SCMP_SYS(rt_sigprocmask),
		SCMP_SYS(rt_sigreturn), SCMP_SYS(sysinfo), SCMP_SYS(write),
	};
	/* Not a kill: libdw tries to open files that DWARF names, and copes with a refusal. */
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int status = filter ? 0 : -ENOMEM;

	for (size_t i = 0; i < ARRAY_SIZE(allowed) && status == 0; i++)
		status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	status = status ?:
			  seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
					   SCMP_A1(SCMP_CMP_EQ, F_GETFD));
	status = status ?:
			  seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(close), 1,
					   SCMP_A0(SCMP_CMP_LT, leash));
	/* Only to ask: AddressSanitizer does at each longjmp(). */
	status = status ?:
			  seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(sigaltstack), 1,
					   SCMP_A0(SCMP_CMP_EQ, 0));
	status = status ?: seccomp_load(filter);
	seccomp_release(filter);
	if (status < 0)
		return error_set(err, status, "cannot load a seccomp filter: %s",
				 strerror(-status));
	return 0;
}
