#include "naming/wait_cause.h"

#include "languages/language.h"

/* Only the frames near the leaf say how a thread blocks; the rest are the program's own. */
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
	{ "rwsem_", WAIT_LOCK },
	{ "_lock", WAIT_LOCK },
	{}
};

static const enum wait_cause by_hint[] = {
	[HINT_ON_CPU] = WAIT_NONE,	 [HINT_UNSAMPLED] = WAIT_NONE,
	[HINT_RUNQUEUE] = WAIT_RUNQUEUE, [HINT_DISK] = WAIT_DISK,
	[HINT_LOCK] = WAIT_LOCK,	 [HINT_NETWORK] = WAIT_NETWORK,
	[HINT_PIPE] = WAIT_PIPE,	 [HINT_SLEEP] = WAIT_SLEEP,
	[HINT_CHILD] = WAIT_CHILD,	 [HINT_IDLE] = WAIT_IDLE,
	[HINT_LISTENER] = WAIT_IDLE,	 [HINT_STOPPED] = WAIT_OTHER,
	[HINT_UNKNOWN] = WAIT_OTHER,	 [HINT_FUTEX_JOIN] = WAIT_CHILD,
	[HINT_FUTEX_MUTEX] = WAIT_LOCK,	 [HINT_FUTEX_CONDITION] = WAIT_IDLE,
};

struct leaf_names {
	const char *items[FRAMES_SEARCHED];
	size_t count;
};

static struct leaf_names innermost_names(const struct profile *stacks, uint32_t node, bool kernel)
{
	struct leaf_names names = {};

	for (; node != PROFILE_ROOT && names.count < FRAMES_SEARCHED;
	     node = stacks->nodes.items[node].parent) {
		const struct frame *frame = profile_node_frame(stacks, node);

		if ((frame->kind == FRAME_KERNEL) == kernel)
			names.items[names.count++] = frame->name;
		else if (kernel)
			break;
	}
	return names;
}

static bool mentions(const struct leaf_names *names, const char *part)
{
	for (size_t i = 0; i < names->count; i++)
		if (strstr(names->items[i], part))
			return true;
	return false;
}

static enum wait_cause match(const struct wait_rule *rules, const struct leaf_names *names,
			     enum wait_cause otherwise)
{
	for (const struct wait_rule *rule = rules; rule && rule->part; rule++)
		if (mentions(names, rule->part))
			return rule->cause;
	return otherwise;
}

static enum wait_cause futex_cause(const struct profile *stacks, uint32_t leaf,
				   enum wait_cause otherwise)
{
	struct leaf_names user = innermost_names(stacks, leaf, false);

	for (const struct language *const *language = all_languages; *language; language++) {
		enum wait_cause cause = match((*language)->futex_waits, &user, WAIT_NONE);

		if (cause != WAIT_NONE)
			return cause;
	}
	return otherwise;
}

static enum wait_cause kernel_cause(const struct profile *stacks, uint32_t leaf)
{
	struct leaf_names kernel = innermost_names(stacks, leaf, true);

	if (mentions(&kernel, "futex_wait"))
		return futex_cause(stacks, leaf, WAIT_IDLE);
	return match(kernel_rules, &kernel, WAIT_OTHER);
}

enum wait_cause find_wait_cause(enum wait_hint hint, const struct profile *stacks, uint32_t leaf)
{
	if (hint == HINT_FUTEX_MUTEX || hint == HINT_FUTEX_JOIN || hint == HINT_FUTEX_CONDITION)
		return futex_cause(stacks, leaf, by_hint[hint]);
	if (hint == HINT_UNKNOWN || hint >= ARRAY_SIZE(by_hint))
		return kernel_cause(stacks, leaf);
	return by_hint[hint];
}
