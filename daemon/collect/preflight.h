/* What the collector needs of the kernel and of its privileges, and what to tell the user who lacks
 * it. Features are probed, never inferred from a version, since vendors backport them. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "bpf/shared.h"

/* Names a hook to use in place of the best one. */
#define HOOK_VARIABLE "SMOLDER_OFFCPU_HOOK"

typedef VEC(const char *) warning_vec;

/* Fails for want of privilege or of BTF, and under lockdown. */
MUST_CHECK int preflight_check(struct error *err);

/* Adds a sentence for each missing privilege that costs names, but not samples, and logs all. */
void preflight_log_warnings(warning_vec *warnings);

/* How sends and arrivals on sockets are seen. */
enum socket_hook {
	SOCKETS_NONE,
	SOCKETS_TRACEPOINT,
	SOCKETS_FENTRY,
	SOCKETS_KPROBE,
	SOCKETS_COUNT
};

/* The first hook for waits that this kernel lets a program attach to, and unless `sockets` is NULL
 * the first for sockets. It is no failure that there is none of those. */
MUST_CHECK int preflight_choose_hooks(enum wait_hook *ret, enum socket_hook *sockets,
				      struct error *err);
const char *wait_hook_name(enum wait_hook hook);
const char *socket_hook_name(enum socket_hook hook);

/* After a call to bpf() has failed with `code`: fails, with the cause, if this kernel would refuse
 * Smolder's programs whatever they held. Otherwise returns 0. */
MUST_CHECK int preflight_explain_refusal(int code, struct error *err);

/* Sets the error for a perf_event_open() that has failed, from errno. */
MUST_CHECK int preflight_explain_perf(struct error *err);

/* Whether opening a perf event takes CAP_SYS_ADMIN here, as on Debian and Ubuntu. */
bool perf_needs_sys_admin(void);

bool has_capability(int capability);
