/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Tells TLS's own messages from requests and replies, so that a handshake is not counted as a call.
 * It reads the first two bytes of a send, which in TLS are the type and version of a record
 * (RFC 8446, section 5.1), and keeps neither. */
#pragma once

#include "bpf/maps.h"

#define RECORD_CHANGE_CIPHER 20
#define RECORD_ALERT	     21
#define RECORD_HANDSHAKE     22
#define TLS_MAJOR_VERSION    3

/* A handshake is within a connection's first sends, even where the protocol speaks before it. */
#define TLS_EARLY_SENDS 6
/* A Finished message, with the change of cipher before it, is no longer than this. */
#define TLS_FINISHED_SIZE 128
/* In TLS 1.3 an alert, such as the one before a close, is known only by its size. */
#define TLS_ALERT_SIZE	   24
#define TLS_MAX_ALERT_SIZE 31

enum message {
	MESSAGE_DATA,
	MESSAGE_HANDSHAKE, /* from a client, it gets an answer */
	MESSAGE_NOTICE,	   /* the end of a handshake, or an alert: it gets none */
};

/* The address of the first byte that the current system call sends; 0 if it is not known. */
static __always_inline __u64 sent_bytes(void)
{
	struct entry_registers entry;
	struct system_call call;
	__u64 address;

	if (bpf_probe_read_kernel(&entry, sizeof(entry),
				  (void *)bpf_task_pt_regs(bpf_get_current_task_btf())) ||
	    !entry_is_64_bit(&entry))
		return 0;
	call = entry_system_call(&entry);
	address = call.arguments[1];
	if (call.number == __NR_write || call.number == __NR_sendto)
		return address;
	if (call.number == __NR_sendmsg) /* msg_iov is the third word of a struct msghdr */
		bpf_probe_read_user(&address, sizeof(address), (__u64 *)address + 2);
	else if (call.number != __NR_writev)
		return 0;
	bpf_probe_read_user(&address, sizeof(address), (void *)address);
	return address;
}

/* What the current system call sends. `is_tls` says that its connection has had a handshake. */
GLOBAL int classify_message(__u32 size, __u32 is_tls)
{
	__u8 head[2];

	if (size < sizeof(head) || bpf_probe_read_user(head, sizeof(head), (void *)sent_bytes()) ||
	    head[1] != TLS_MAJOR_VERSION)
		return MESSAGE_DATA;
	if (head[0] == RECORD_HANDSHAKE)
		return MESSAGE_HANDSHAKE;
	if (is_tls && (head[0] == RECORD_ALERT || size == TLS_ALERT_SIZE ||
		       (head[0] == RECORD_CHANGE_CIPHER && size <= TLS_FINISHED_SIZE)))
		return MESSAGE_NOTICE;
	return MESSAGE_DATA;
}
