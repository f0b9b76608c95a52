#include "targets/process_names.h"

#include "base/text.h"
#include "targets/proc.h"

#define SEPARATORS "-_/:#@ ()[]"

/* A number is the pool's if it stands apart, as in pool-1-thread-2 and kworker/u8:0. A thread's
 * name may also simply end in one, as in rocksdb:low0. */
static void fold(const char *name, bool any_ending, struct buf *out)
{
	for (const char *at = name; *at;) {
		size_t digits = strspn(at, "0123456789");
		bool apart = at == name || strchr(SEPARATORS, at[-1]) ||
			     (at - name >= 2 && text_after(at - 2, "/u"));

		if (digits == 0) {
			buf_add_char(out, *at++);
			continue;
		}
		if (strchr(SEPARATORS "H", at[digits]) && (apart || (any_ending && !at[digits])))
			buf_add_char(out, '*');
		else
			buf_add(out, at, digits);
		at += digits;
	}
}

void process_name_labels(const char *program, const char *comm, const char *thread,
			 struct labels *labels)
{
	AUTO(buf) struct buf folded = {};

	if (strncmp(program, comm, PROC_NAME_SIZE - 1) == 0)
		buf_add_text(&folded, comm);
	else
		fold(comm, false, &folded);
	labels_set(labels, "comm", buf_text(&folded));
	if (!text_equal(thread, comm)) {
		folded.size = 0;
		fold(thread, true, &folded);
	}
	labels_set(labels, "thread", buf_text(&folded));
}
