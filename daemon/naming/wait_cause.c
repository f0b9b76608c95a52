#include "naming/wait_cause.h"

#include "languages/language.h"
#include "languages/waits.h"

/* Only the kernel's frames near the leaf say how a thread blocks. */
#define FRAMES_SEARCHED 12

/* For a call that BPF does not know, a restarted one, a page fault, or a 32-bit program. */
static const struct wait_rule kernel_rules[] = {
	{ "pipe_read", WAIT_PIPE },
	{ "pipe_write", WAIT_PIPE },
	{ "fifo_open", WAIT_PIPE },
	{ "_accept", WAIT_IDLE },
	{ "sock_recvmsg", WAIT_NETWORK },
	{ "sock_sendmsg", WAIT_NETWORK },
	{ "tcp_", WAIT_NETWORK },
	{ "rpc_wait", WAIT_NETWORK },
	{ "nanosleep", WAIT_SLEEP },
	{ "msleep", WAIT_SLEEP },
	{ "do_wait", WAIT_CHILD },
	{ "do_sys_poll", WAIT_IDLE },
	{ "do_select", WAIT_IDLE },
	{ "ep_poll", WAIT_IDLE },
	{ "restart_syscall", WAIT_SLEEP }, /* nanosleep's own frames are the scheduler's */
	{ "jbd2_", WAIT_DISK },
	{ "xlog_", WAIT_DISK },
	{ "xfs_buf_", WAIT_DISK },
	{ "btrfs_commit_transaction", WAIT_DISK },
	{ "folio_wait", WAIT_DISK },
	{ "balance_dirty_pages", WAIT_DISK },
	{ "submit_bio_wait", WAIT_DISK },
	{ "request_wait_answer", WAIT_DISK },
	{ "mmap", WAIT_LOCK },
	{ "munmap", WAIT_LOCK },
	{ "mprotect", WAIT_LOCK },
	{ "do_user_addr_fault", WAIT_LOCK },
	{ "do_page_fault", WAIT_LOCK }, /* arm64's name for it */
	{ "rwsem_", WAIT_LOCK },
	{ "_lock", WAIT_LOCK },
	{}
};

static const enum wait_cause by_hint[] = {
	[HINT_ON_CPU] = WAIT_NONE,	 [HINT_UNSAMPLED] = WAIT_NONE,
	[HINT_RUNQUEUE] = WAIT_RUNQUEUE, [HINT_DISK] = WAIT_DISK,
	[HINT_LOCK] = WAIT_LOCK,	 [HINT_CONNECTING] = WAIT_NETWORK,
	[HINT_PIPE] = WAIT_PIPE,	 [HINT_SLEEP] = WAIT_SLEEP,
	[HINT_CHILD] = WAIT_CHILD,	 [HINT_LISTENER] = WAIT_IDLE,
	[HINT_STOPPED] = WAIT_OTHER,	 [HINT_FUTEX_JOIN] = WAIT_CHILD,
	[HINT_FUTEX_MUTEX] = WAIT_LOCK,	 [HINT_FUTEX_CONDITION] = WAIT_IDLE,
};

static bool kernel_mentions(const struct profile *stacks, uint32_t node, const char *part)
{
	for (size_t i = 0; i < FRAMES_SEARCHED && node != PROFILE_ROOT; i++) {
		const struct frame *frame = profile_node_frame(stacks, node);

		if (frame->kind != FRAME_KERNEL)
			break;
		if (strstr(frame->name, part))
			return true;
		node = stacks->nodes.items[node].parent;
	}
	return false;
}

static enum wait_cause kernel_cause(const struct profile *stacks, uint32_t leaf)
{
	if (kernel_mentions(stacks, leaf, "futex_wait"))
		return parked_cause(stacks, leaf, WAIT_IDLE);
	for (const struct wait_rule *rule = kernel_rules; rule->part; rule++)
		if (kernel_mentions(stacks, leaf, rule->part))
			return rule->cause;
	return WAIT_OTHER;
}

static enum wait_cause cause_of_call(enum wait_hint hint, const struct profile *stacks,
				     uint32_t leaf)
{
	switch (hint) {
	case HINT_FUTEX_MUTEX:
	case HINT_FUTEX_JOIN:
	case HINT_FUTEX_CONDITION:
		return parked_cause(stacks, leaf, by_hint[hint]);
	case HINT_IDLE:
		return polling_cause(stacks, leaf);
	case HINT_EVENTS:
		return event_cause(stacks, leaf);
	case HINT_NETWORK:
		return socket_cause(stacks, leaf);
	case HINT_CLIENT:
		return is_at_work(stacks, leaf) ? WAIT_NETWORK : WAIT_IDLE;
	default:
		if (hint == HINT_UNKNOWN || hint >= ARRAY_SIZE(by_hint))
			return kernel_cause(stacks, leaf);
		return by_hint[hint];
	}
}

enum wait_cause find_wait_cause(enum wait_hint hint, struct profile *stacks, uint32_t leaf)
{
	enum wait_cause cause;

	if (hint != HINT_ON_CPU && hint != HINT_UNSAMPLED && hint != HINT_RUNQUEUE)
		waits_study_stack(stacks, leaf);
	cause = cause_of_call(hint, stacks, leaf);
	if ((cause == WAIT_PIPE || cause == WAIT_SLEEP) && is_runtime_listener(stacks, leaf))
		return WAIT_IDLE;
	return cause == WAIT_SLEEP && is_housekeeping(stacks, leaf) ? WAIT_IDLE : cause;
}
