#include "collect/wait_cause.h"

#include "runtimes/python/python.h"

/* A frame whose name contains `part`. The first rule that any frame matches wins. */
struct wait_rule {
	const char *part;
	enum wait_cause cause;
};

/* Only the frames near the leaf say how a thread blocks; the rest are the program's own. */
#define FRAMES_SEARCHED 12

/* A contended mutex and an idle pool share one kernel stack. Runtimes build their locks on
 * condition variables and their queues on locks, so their names come before libc's. */
static const struct wait_rule futex_rules[] = {
	/* Python */
	{ FRAME_GIL, WAIT_LOCK },
	{ "take_gil", WAIT_LOCK },
	{ "PyEval_RestoreThread", WAIT_LOCK },
	{ "Semaphore.acquire (threading.py)", WAIT_LOCK },
	{ "Condition.wait (threading.py)", WAIT_IDLE },
	{ "SimpleQueue_get", WAIT_IDLE },
	{ "_queue.cpython-", WAIT_IDLE },
	{ "Thread.join (threading.py)", WAIT_CHILD },
	{ "_shutdown (threading.py)", WAIT_CHILD },
	{ "_WorkItem.run (thread.py)", WAIT_LOCK }, /* a pool's thread that has a task */
	{ "_worker (thread.py)", WAIT_IDLE },
	{ "PyThread_acquire_lock", WAIT_LOCK },
	{ "_PyParkingLot_Park", WAIT_LOCK },
	/* The JVM */
	{ "InNewThread", WAIT_IDLE }, /* the launcher, which waits for the whole program */
	{ "java.lang.Thread.join", WAIT_CHILD },
	{ "ObjectMonitor::wait", WAIT_IDLE },
	{ "ObjectMonitor::enter", WAIT_LOCK },
	{ "ObjectMonitor::EnterI", WAIT_LOCK },
	{ "JavaThread::sleep", WAIT_SLEEP },
	{ "JVM_Sleep", WAIT_SLEEP },
	{ "java.lang.Thread.sleep", WAIT_SLEEP },
	{ "concurrent.Semaphore.acquire", WAIT_LOCK },
	{ "StampedLock.acquire", WAIT_LOCK },
	{ "ReentrantLock.lock", WAIT_LOCK },
	{ "ReadLock.lock", WAIT_LOCK },
	{ "WriteLock.lock", WAIT_LOCK },
	/* Node's Atomics.wait, which holds up an event loop */
	{ "FutexEmulation::Wait", WAIT_LOCK },
	/* Go */
	{ "runtime.lock2", WAIT_LOCK },
	{ "runtime.notesleep", WAIT_IDLE },
	{ "runtime.notetsleep", WAIT_IDLE },
	/* Rust */
	{ "::lock_contended", WAIT_LOCK },
	{ "::read_contended", WAIT_LOCK },
	{ "::write_contended", WAIT_LOCK },
	{ "RawMutex::lock_slow", WAIT_LOCK },
	{ "RawRwLock::lock_", WAIT_LOCK },
	{ "Condvar::wait", WAIT_IDLE },
	{ "thread::park", WAIT_IDLE },
	/* glibc and musl */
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
	{}
};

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

struct names {
	const char *items[FRAMES_SEARCHED];
	size_t count;
};

static struct names innermost_names(const struct profile *stacks, uint32_t node, bool kernel)
{
	struct names names = {};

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

static bool mentions(const struct names *names, const char *part)
{
	for (size_t i = 0; i < names->count; i++)
		if (strstr(names->items[i], part))
			return true;
	return false;
}

static enum wait_cause match(const struct wait_rule *rules, const struct names *names,
			     enum wait_cause otherwise)
{
	for (const struct wait_rule *rule = rules; rule->part; rule++)
		if (mentions(names, rule->part))
			return rule->cause;
	return otherwise;
}

static enum wait_cause futex_cause(const struct profile *stacks, uint32_t leaf,
				   enum wait_cause otherwise)
{
	struct names user = innermost_names(stacks, leaf, false);

	return match(futex_rules, &user, otherwise);
}

static enum wait_cause kernel_cause(const struct profile *stacks, uint32_t leaf)
{
	struct names kernel = innermost_names(stacks, leaf, true);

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
