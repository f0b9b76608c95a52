/* What reading a Go program's goroutines needs from its file. Stripping removes none of it: the
 * release is in the build information, and variables are found in the code that uses them. */
#pragma once

#include "binary/code_file.h"
#include "bpf/labels/keys.h"

#define GO_OLDEST_READ 19
#define GO_NEWEST_READ 26

/* The functions that a reader must know when it meets them in a stack. */
enum go_landmark {
	GO_AT_PARK,
	GO_AT_RECEIVE,
	GO_AT_RECEIVE_OK,
	GO_AT_SELECT,
	GO_AT_SOCKET_READ,
	GO_AT_MORESTACK,
	GO_AT_MORESTACK_NOCTXT,
	GO_AT_EACH_G,
	GO_AT_STACK_CHECK,
	GO_LANDMARK_COUNT,
};

/* Addresses are the file's. It comes from a worker, so any of it may be wrong. */
struct go_program {
	char release[32];      /* "go1.22.3", perhaps with no NUL; "" if it is no Go program */
	uint32_t minor;	       /* 0 unless that names a final release, or a candidate for one */
	int32_t g_from_thread; /* where a thread has its `g`, from its thread pointer; 0 if unknown
				*/
	uint64_t entry;
	uint64_t allgs; /* the slice of all goroutines; 0 if it was not found */
	struct file_part text;
	struct go_range {
		uint64_t start, size;
	} landmarks[GO_LANDMARK_COUNT];
};

/* For a worker. Leaves `ret` as it is for any other file. */
void go_program_read(const struct code_file *file, struct go_program *ret);

/* Offsets in the runtime's `g` and `m` that differ between releases. */
struct go_layout {
	uint16_t g_status, g_saved_fp, g_parkings, g_labels, m_curg;
};

/* NULL for a release that is not known. */
const struct go_layout *go_layout_of(const struct go_program *program);

/* For a program whose layout is known. */
struct label_source go_label_source(const struct go_program *program);

static inline bool go_is_at(const struct go_program *program, enum go_landmark landmark,
			    uint64_t address)
{
	return address - program->landmarks[landmark].start < program->landmarks[landmark].size;
}
