/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Tells why a thread waits from the system call that it is in, and the descriptors that it waits
 * on. Kernel stacks cannot: poll() looks the same whatever it polls. */
#pragma once

#include <linux/futex.h>
#include <linux/in.h>
#include <linux/poll.h>

#include "bpf/sockets/socket.h"

#define PF_IO_WORKER 0x10
#define MAX_TID	     (1 << 22)
#define TCP_LISTEN   10
#define FILE_WRITES  0x2 /* FMODE_WRITE */

/* A client waits for a reply on a socket, and perhaps a descriptor or two that can interrupt it.
 * A thread that polls more than this is an event loop. */
#define FEW_DESCRIPTORS 4
#define FD_SET_WORDS	16

/* What a thread waits to do with a descriptor. To poll is to wait until it can be read. */
enum descriptor_use { USE_READ, USE_POLL, USE_WRITE };

struct blocked_call {
	__u64 task;
	struct entry_registers entry;
	struct system_call made;
	union {
		struct {
			__u32 fd, events;
		} polled[FEW_DESCRIPTORS];
		__u64 selected[FD_SET_WORDS];
	};
};

/* NULL if it is not open. */
static __always_inline struct file *descriptor_file(__u64 task, __u32 fd)
{
	struct fdtable *table = BPF_CORE_READ((struct task_struct *)task, files, fdt);
	struct file *file = NULL;

	if (fd < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd);
	return file;
}

/* Whoever sets a connection up is the one that asks, and the other end waits for work. Both ends of
 * a pair have its maker as their peer, so a process that was handed one end is a worker. */
static __always_inline bool serves_unix_socket(__u64 task, struct sock *sock)
{
	enum socket_side side = unix_side((__u64)sock);
	struct pid *maker = BPF_CORE_READ(sock, sk_peer_pid);

	if (side != SIDE_NEITHER)
		return side == SIDE_ACCEPTED;
	return maker &&
	       maker != BPF_CORE_READ((struct task_struct *)task, group_leader, thread_pid);
}

/* A TCP socket that was accepted has its listener's backlog, where one that connected has none. */
static __always_inline enum wait_hint socket_hint(__u64 task, struct sock *sock,
						  enum descriptor_use use)
{
	if (BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_LISTEN)
		return HINT_LISTENER;
	if (use == USE_WRITE)
		return HINT_NETWORK;
	if (READ_SOCKET(sock, __sk_common.skc_family) == FAMILY_UNIX)
		return serves_unix_socket(task, sock) ? HINT_CLIENT : HINT_NETWORK;
	if (BPF_CORE_READ(sock, sk_protocol) == IPPROTO_TCP &&
	    BPF_CORE_READ(sock, sk_max_ack_backlog) && READ_TCP(sock, bytes_sent))
		return HINT_CLIENT;
	return HINT_NETWORK;
}

/* A program that polls a pipe of which it has both ends waits for a signal handler or another
 * thread to poke it. pipe() gives the two ends the lowest numbers that are free. */
static __always_inline bool is_self_pipe(__u64 task, __u32 fd, struct inode *inode)
{
	struct file *next = descriptor_file(task, fd + 1);

	return BPF_CORE_READ(next, f_inode) == inode && BPF_CORE_READ(next, f_mode) & FILE_WRITES;
}

GLOBAL int descriptor_hint(__u64 task, __u32 fd, __u32 use)
{
	struct file *file = descriptor_file(task, fd);
	struct socket *socket;
	struct inode *inode;

	if (!file)
		return HINT_UNKNOWN;
	inode = BPF_CORE_READ(file, f_inode);
	switch (BPF_CORE_READ(inode, i_mode) & FILE_TYPE_MASK) {
	case FILE_TYPE_SOCKET:
		socket = BPF_CORE_READ(file, private_data);
		return socket_hint(task, BPF_CORE_READ(socket, sk), use);
	case FILE_TYPE_PIPE:
		return use == USE_POLL && is_self_pipe(task, fd, inode) ? HINT_IDLE : HINT_PIPE;
	case FILE_TYPE_REGULAR:
	case FILE_TYPE_BLOCK:
		return HINT_DISK;
	default: /* a terminal, an eventfd, a timerfd */
		return HINT_IDLE;
	}
}

static __always_inline enum wait_hint poll_hint(const struct blocked_call *call)
{
	__u32 count = call->made.arguments[1];
	__u32 hints = 0;

	if (!count)
		return HINT_SLEEP;
	if (count > FEW_DESCRIPTORS)
		return HINT_IDLE;
	for (__u64 i = 0; i < FEW_DESCRIPTORS && i < count; i = bounded(i + 1, FEW_DESCRIPTORS)) {
		__u32 use = call->polled[i].events & POLLOUT ? USE_WRITE : USE_POLL;

		hints |= 1U << (descriptor_hint(call->task, call->polled[i].fd, use) & 31);
	}
	if (hints & 1 << HINT_LISTENER)
		return HINT_IDLE;
	if (hints & 1 << HINT_NETWORK)
		return HINT_NETWORK;
	if (hints & 1 << HINT_CLIENT)
		return HINT_CLIENT;
	/* An unknown one is closed or negative, and so not waited for. */
	return (hints & ~(1U << HINT_UNKNOWN)) == 1 << HINT_PIPE ? HINT_PIPE : HINT_IDLE;
}

static __always_inline __u64 count_bits(__u64 word)
{
	word -= word >> 1 & 0x5555555555555555ULL;
	word = (word & 0x3333333333333333ULL) + (word >> 2 & 0x3333333333333333ULL);
	return ((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0fULL) * 0x0101010101010101ULL >> 56;
}

/* Only a select() of one descriptor is told from an event loop. */
static __always_inline enum wait_hint select_hint(const struct blocked_call *call)
{
	__u64 count = 0;

	if (!(__u32)call->made.arguments[0])
		return HINT_SLEEP;
	for (__u32 i = 0; i < FD_SET_WORDS; i++)
		count += count_bits(call->selected[i]);
	if (count != 1)
		return HINT_IDLE;
	/* The first argument is one more than the highest descriptor. */
	return descriptor_hint(call->task, call->made.arguments[0] - 1,
			       call->made.arguments[1] ? USE_POLL : USE_WRITE);
}

/* For where the C library has no names. The futex's expected value gives its purpose away. */
static __always_inline enum wait_hint futex_hint(const struct system_call *made)
{
	const __u32 locked_with_waiters = 2;
	__u32 command = made->arguments[1] & FUTEX_CMD_MASK;
	__u32 value = made->arguments[2];

	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2)
		return HINT_LOCK;
	if (command == FUTEX_WAIT && value == locked_with_waiters)
		return HINT_FUTEX_MUTEX;
	/* A thread's id, in a futex that the kernel can wake when that thread ends. */
	if (!(made->arguments[1] & FUTEX_PRIVATE_FLAG) && value > locked_with_waiters &&
	    value <= MAX_TID)
		return HINT_FUTEX_JOIN;
	return HINT_FUTEX_CONDITION;
}

GLOBAL int system_call_hint(const struct blocked_call *call)
{
	if (!call)
		return HINT_UNKNOWN;
	switch (call->made.number) {
	/* clang-format off */
	case __NR_read: case __NR_readv: case __NR_pread64: case __NR_preadv: case __NR_preadv2:
	case __NR_recvfrom: case __NR_recvmsg: case __NR_recvmmsg:
		return descriptor_hint(call->task, call->made.arguments[0], USE_READ);
	case __NR_write: case __NR_writev: case __NR_pwrite64: case __NR_pwritev:
	case __NR_pwritev2: case __NR_sendfile: case __NR_splice: case __NR_tee:
		return descriptor_hint(call->task, call->made.arguments[0], USE_WRITE);
	case __NR_connect: case __NR_sendto: case __NR_sendmsg: case __NR_sendmmsg:
		return HINT_NETWORK;
	case __NR_ppoll:
		return poll_hint(call);
	case __NR_pselect6:
		return select_hint(call);
	case __NR_futex:
		return futex_hint(&call->made);
	case __NR_flock: case __NR_fcntl: case __NR_semop: case __NR_semtimedop:
		return HINT_LOCK;
	case __NR_fsync: case __NR_fdatasync: case __NR_sync: case __NR_syncfs: case __NR_msync:
	case __NR_sync_file_range: case __NR_fallocate: case __NR_copy_file_range:
	case __NR_io_getevents: case __NR_io_pgetevents:
		return HINT_DISK;
	case __NR_nanosleep: case __NR_clock_nanosleep:
		return HINT_SLEEP;
	case __NR_wait4: case __NR_waitid: case __NR_clone: case __NR_clone3:
		return HINT_CHILD;
	case __NR_epoll_pwait: case __NR_epoll_pwait2:
		return HINT_EVENTS;
	case __NR_io_uring_enter: case __NR_accept: case __NR_accept4:
	case __NR_rt_sigsuspend: case __NR_rt_sigtimedwait: case __NR_msgrcv:
	case __NR_mq_timedreceive:
		return HINT_IDLE;
	/* clang-format on */
	default:
		return HINT_UNKNOWN;
	}
}

static __always_inline void read_descriptors(struct task_struct *task, struct blocked_call *call,
					     bool sweeping)
{
	const struct system_call *made = &call->made;
	__u64 address = made->arguments[0];
	__u64 size = 0;

	if (made->number == __NR_ppoll) {
		size = (__u64)(__u32)made->arguments[1] * sizeof(call->polled[0]);
	} else if (made->number == __NR_pselect6) {
		address = made->arguments[1] ?: made->arguments[2];
		size = ((__u64)(__u32)made->arguments[0] + 63) / 64 * sizeof(__u64);
	}
	__builtin_memset(call->selected, 0, sizeof(call->selected));
	if (!size || size > sizeof(call->selected))
		return;
	size = bounded(size, sizeof(call->selected));
	if (sweeping)
		bpf_copy_from_user_task(call->selected, size, (void *)address, task, 0);
	else
		bpf_probe_read_user(call->selected, size, (void *)address);
}

/* For the blocked part of a wait, while the task is still in the call that it waited in. */
static __always_inline enum wait_hint find_wait_hint(struct task_struct *task,
						     const struct wait *wait,
						     struct blocked_call *call, bool sweeping)
{
	bool busy =
		(wait->sleep_state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
	int hint = HINT_UNKNOWN;

	if (wait->sleep_state & TASK_STOPPED_OR_TRACED)
		return HINT_STOPPED;
	call->task = (__u64)task;
	bpf_probe_read_kernel(&call->entry, sizeof(call->entry), (void *)bpf_task_pt_regs(task));
	call->made = entry_system_call(&call->entry);
	if (task->flags & (PF_KTHREAD | PF_IO_WORKER)) {
		hint = busy ? HINT_UNKNOWN : HINT_IDLE;
	} else if (entry_is_64_bit(&call->entry)) {
		read_descriptors(task, call, sweeping);
		hint = system_call_hint(call);
	}
	if (wait->in_iowait && (busy || hint == HINT_UNKNOWN))
		return HINT_DISK;
	/* A regular file that waits for an event, such as /proc/kmsg. */
	if (hint == HINT_DISK && !busy && call->made.number == __NR_read)
		return HINT_UNKNOWN;
	return hint;
}
