/* The helper's process and its workers, and what passes between them and workers.c.
 *
 * To get a worker, the collector sends the helper two descriptors: a socket for the worker, and its
 * leash. The worker answers with its pid, and then with a reply to each order. Files go straight to
 * the worker, since even closing one could block the helper. All are forks of one program, so an
 * order can name a function by its address. */
#pragma once

#include <sys/types.h>

#include "targets/worker_task.h"

/* Carries the files, and is followed by the request. */
struct order_head {
	worker_task *task, *download;
	bool in_background, has_file[WORKER_FILES];
	size_t request_size, max_reply;
};

/* In place of a reply's code. A file's name follows, and is answered by a byte that may carry it.
 */
#define REPLY_ASKS_FOR_FILE 1

/* Followed by the reply, or by an error's message. */
struct reply_head {
	int32_t code;
	uint32_t size;
};

/* Sends up to WORKER_FILES descriptors with a small message, without waiting. */
bool send_with_files(int socket, const void *data, size_t size, const int *files, size_t count);

/* Its first message is a struct error that says whether it could drop its privileges. It ends when
 * the socket is closed, and its workers end with it. */
_Noreturn void helper_serve(int socket);
