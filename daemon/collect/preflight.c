#include "collect/preflight.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <sys/capability.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/log.h"
#include "base/text.h"

#define BTF_PATH	 "/sys/kernel/btf/vmlinux"
#define KPROBE_TYPE_PATH "/sys/bus/event_source/devices/kprobe/type"

#define PRIVILEGE_HINT                                                                         \
	"run it as root (sudo), or give it CAP_BPF and CAP_PERFMON as its systemd unit does; " \
	"with --no-collect it only serves, and needs no privilege"

static const struct hook {
	const char *name;
	const char *target; /* in the kernel's BTF */
	unsigned int target_kind;
	enum bpf_attach_type attach_type;
} hooks[HOOK_COUNT] = {
	[HOOK_NONE] = { "none" },
	[HOOK_SCHED_EXIT] = { "sched_exit_tp", "btf_trace_sched_exit_tp", BTF_KIND_TYPEDEF,
			      BPF_TRACE_RAW_TP },
	[HOOK_FENTRY] = { "fentry", "__perf_event_task_sched_in", BTF_KIND_FUNC, BPF_TRACE_FENTRY },
	[HOOK_SYS_EXIT] = { "sys_exit", "btf_trace_sys_exit", BTF_KIND_TYPEDEF, BPF_TRACE_RAW_TP },
};

/* One for sends, and one for arrivals. */
static const struct hook socket_hooks[SOCKETS_COUNT][2] = {
	[SOCKETS_TRACEPOINT] = {
		{ "tracepoint", "btf_trace_sock_send_length", BTF_KIND_TYPEDEF, BPF_TRACE_RAW_TP },
		{ "tracepoint", "btf_trace_sk_data_ready", BTF_KIND_TYPEDEF, BPF_TRACE_RAW_TP },
	},
	[SOCKETS_FENTRY] = {
		{ "fentry", "security_socket_sendmsg", BTF_KIND_FUNC, BPF_TRACE_FENTRY },
		{ "fentry", "sock_def_readable", BTF_KIND_FUNC, BPF_TRACE_FENTRY },
	},
	[SOCKETS_KPROBE] = {
		{ "kprobe", "security_socket_sendmsg", BTF_KIND_FUNC, BPF_PERF_EVENT },
		{ "kprobe", "sock_def_readable", BTF_KIND_FUNC, BPF_PERF_EVENT },
	},
};

DEFINE_AUTO(btf, btf__free);

const char *socket_hook_name(enum socket_hook hook)
{
	return socket_hooks[hook][0].name;
}

const char *wait_hook_name(enum wait_hook hook)
{
	return hooks[hook].name;
}

bool has_capability(int capability)
{
	cap_t held = cap_get_proc();
	cap_flag_value_t value = CAP_CLEAR;

	if (held)
		cap_get_flag(held, capability, CAP_EFFECTIVE, &value);
	cap_free(held);
	return value == CAP_SET;
}

static long read_setting(const char *path)
{
	AUTO(buf) struct buf text = {};
	struct error ignored;

	/* A file in /sys claims to be as long as a page. */
	if (buf_read_file(&text, path, getpagesize(), &ignored) < 0)
		return 0;
	return strtol(buf_text(&text), NULL, 10);
}

bool perf_needs_sys_admin(void)
{
	return read_setting("/proc/sys/kernel/perf_event_paranoid") >= 3;
}

static bool lacks_helper(enum bpf_func_id helper)
{
	return libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, helper, NULL) == 0;
}

/* Whether a load failed with `code` because BPF is missing, or dates from before 5.19. */
static bool is_too_old(int code)
{
	return code == -ENOSYS || lacks_helper(BPF_FUNC_ringbuf_reserve_dynptr);
}

static bool locked_down(void)
{
	AUTO(buf) struct buf modes = {};
	struct error ignored;

	if (buf_read_file(&modes, "/sys/kernel/security/lockdown", 256, &ignored) >= 0)
		return strstr(buf_text(&modes), "[confidentiality]");
	/* Without securityfs, it shows as an old helper that is missing beside a new one. */
	return lacks_helper(BPF_FUNC_probe_read_kernel) && !lacks_helper(BPF_FUNC_loop);
}

int preflight_check(struct error *err)
{
	if (!has_capability(CAP_SYS_ADMIN) &&
	    !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON))) {
		error_set(err, -EPERM,
			  "no privilege to profile: CAP_BPF and CAP_PERFMON are needed");
		return error_hint(err, PRIVILEGE_HINT);
	}
	if (access(BTF_PATH, R_OK) < 0) {
		error_errno(err, "the kernel's BTF cannot be read from " BTF_PATH);
		return error_hint(err, "use a kernel of 6.1 or later built with "
				       "CONFIG_DEBUG_INFO_BTF=y; in a container, mount /sys");
	}
	if (locked_down()) {
		error_set(err, -EPERM,
			  "the kernel is in lockdown, which keeps BPF from reading it");
		return error_hint(err,
				  "boot with lockdown=integrity, not lockdown=confidentiality");
	}
	return 0;
}

void preflight_log_warnings(warning_vec *warnings)
{
	if (!has_capability(CAP_SYS_PTRACE))
		vec_push(warnings, "without CAP_SYS_PTRACE, other users' programs have neither "
				   "whole stacks nor names");
	if (!has_capability(CAP_CHECKPOINT_RESTORE) && !has_capability(CAP_SYS_ADMIN))
		vec_push(warnings, "without CAP_CHECKPOINT_RESTORE, deleted and replaced files "
				   "cannot be read");
	if (!has_capability(CAP_DAC_READ_SEARCH) && !has_capability(CAP_DAC_OVERRIDE))
		vec_push(warnings, "without CAP_DAC_READ_SEARCH, files that only their owner may "
				   "read have no names");
	vec_for_each(warning, warnings)
		log_warning(NULL, "%s", *warning);
}

static int try_kprobe(const char *function)
{
	struct perf_event_attr attributes = { .type = read_setting(KPROBE_TYPE_PATH),
					      .size = sizeof(attributes),
					      .kprobe_func = (uintptr_t)function,
					      .disabled = true };
	AUTO_CLOSE int event = -1;

	if (!attributes.type)
		return -ENOENT;
	event = syscall(SYS_perf_event_open, &attributes, -1, 0, -1, PERF_FLAG_FD_CLOEXEC);
	return event < 0 ? -errno : 0;
}

/* Attaches a program that does nothing, and detaches it. Returns 0 or -errno. */
static int try_hook(const struct btf *btf, const struct hook *hook)
{
	static const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	int target = btf__find_by_name_kind(btf, hook->target, hook->target_kind);
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = hook->attach_type,
		    .attach_btf_id = target);
	AUTO_CLOSE int program = -1;
	AUTO_CLOSE int link = -1;

	if (target < 0)
		return -ENOENT;
	if (hook->attach_type == BPF_PERF_EVENT)
		return try_kprobe(hook->target);
	program = bpf_prog_load(BPF_PROG_TYPE_TRACING, "smolder_probe", "Dual MIT/GPL", return_zero,
				ARRAY_SIZE(return_zero), &options);
	if (program < 0)
		return program;
	link = bpf_raw_tracepoint_open(NULL, program);
	return MIN(link, 0);
}

static int force_hook(const struct btf *btf, const char *name, enum wait_hook *ret,
		      struct error *err)
{
	for (enum wait_hook hook = HOOK_NONE + 1; hook < HOOK_COUNT; hook++) {
		if (!text_equal(name, hooks[hook].name))
			continue;
		errno = -try_hook(btf, &hooks[hook]);
		if (errno) {
			error_errno(err, "this kernel does not offer the hook %s", name);
			return error_hint(err, "unset " HOOK_VARIABLE " to have one chosen");
		}
		*ret = hook;
		return 0;
	}
	error_set(err, -EINVAL, HOOK_VARIABLE ": there is no hook '%s'", name);
	return error_hint(err, "use sched_exit_tp, fentry or sys_exit");
}

static enum socket_hook choose_socket_hook(const struct btf *btf)
{
	for (enum socket_hook hook = SOCKETS_NONE + 1; hook < SOCKETS_COUNT; hook++)
		if (!try_hook(btf, &socket_hooks[hook][0]) &&
		    !try_hook(btf, &socket_hooks[hook][1]))
			return hook;
	return SOCKETS_NONE;
}

int preflight_choose_hooks(enum wait_hook *ret, enum socket_hook *sockets, struct error *err)
{
	AUTO(btf) struct btf *btf = btf__parse_raw(BTF_PATH);
	const char *forced = getenv(HOOK_VARIABLE);
	int code = 0;

	if (!btf) {
		error_errno(err, "the kernel's BTF in " BTF_PATH " cannot be parsed");
		return error_hint(err, "use a kernel built with CONFIG_DEBUG_INFO_BTF=y, and a "
				       "libbpf that is recent enough for it");
	}
	if (sockets)
		*sockets = choose_socket_hook(btf);
	if (forced && *forced)
		return force_hook(btf, forced, ret, err);
	for (enum wait_hook hook = HOOK_NONE + 1; hook < HOOK_COUNT; hook++) {
		code = try_hook(btf, &hooks[hook]);
		if (!code) {
			*ret = hook;
			return 0;
		}
	}
	if (preflight_explain_refusal(code == -EACCES ? -EPERM : code, err) < 0)
		return err->code;
	errno = -code;
	error_errno(err, "this kernel has no hook from which to sample waits");
	return error_hint(err, "--no-offcpu profiles without one");
}

int preflight_explain_refusal(int code, struct error *err)
{
	struct utsname system = {};

	uname(&system);
	if (code == -EPERM) {
		error_set(err, code, "the kernel refuses to load BPF programs");
		return error_hint(err, "a container needs its capabilities in the host's user "
				       "namespace, and a seccomp profile that allows bpf and "
				       "perf_event_open");
	}
	if (is_too_old(code)) {
		error_set(err, -ENOTSUP, "Linux %s lacks BPF features that are needed",
			  system.release);
		return error_hint(err, "use Linux 6.1 or later, built with CONFIG_BPF_EVENTS=y");
	}
	return 0;
}

int preflight_explain_perf(struct error *err)
{
	int code = error_errno(err, "cannot open a perf event");

	if (code == -EMFILE)
		return error_hint(err, "raise the limit on open files: each CPU takes two");
	if (code == -ENOSYS)
		return error_hint(err, "use a kernel built with CONFIG_PERF_EVENTS=y");
	if (code != -EACCES && code != -EPERM)
		return code;
	if (perf_needs_sys_admin() && !has_capability(CAP_SYS_ADMIN))
		return error_hint(err, "kernel.perf_event_paranoid is 3 or more: give smolderd "
				       "CAP_SYS_ADMIN, or set that sysctl to 2");
	return error_hint(err, "let perf_event_open through the seccomp profile or security "
			       "module that confines smolderd");
}
