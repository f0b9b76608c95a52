/* A frame of a stack: a function, and perhaps the line in it that was running.
 *
 * A function is its name, its module and its source file. Whatever changes from one deploy to the
 * next is left out of that: the folder that the file was installed in, the version at the end of a
 * library's name, and the line that the function starts on. */
#pragma once

#include "base/macros.h"

/* The first frame of a stack that does not reach its root. */
#define FRAME_TRUNCATED "[truncated]"

/* These numbers are stored: add to the end only. */
enum frame_kind {
	FRAME_USER,
	FRAME_KERNEL,
	FRAME_INLINED,
	FRAME_JIT,   /* JIT-compiled or interpreted */
	FRAME_LABEL, /* no code: a label's value, put at the root of a stack */
	FRAME_KIND_COUNT,
};

struct frame {
	const char *name;   /* any bytes but NUL */
	const char *module; /* the base name of its executable or library, or NULL */
	const char *file;   /* its source file, or NULL */
	uint32_t line;	    /* where the function starts there, or 0 */
	enum frame_kind kind;

	/* How many bytes at the start of `file` only say where it was built or installed. For
	 * /srv/releases/42/orders/views.py that is 17, which leaves orders/views.py. */
	uint32_t root;
	/* Tells apart functions that share a name within one file, as anonymous ones do. Else 0. */
	uint32_t twin;
	/* The line that was running: the call, or in a leaf its own. 0 if it is not known. */
	uint32_t at;
	/* It was stored in format 1, which knew a function by its name and kind alone. Such frames
	 * keep their names unless a newer frame shares one. */
	bool of_format_1;
	/* Whose code it is, once that has been worked out for showing it. Read it with
	 * frame_layer(). */
	uint8_t layer;
	/* Set by waits_study_stack() if no language's rule for waits mentions it. */
	bool is_in_no_rule;
	/* Set where `name` was lengthened to tell namesakes apart: the name before that. */
	const char *plain;
};

/* The name that its program gave it. */
static inline const char *frame_plain_name(const struct frame *frame)
{
	return frame->plain ?: frame->name;
}

/* One of a sample's own labels: its name is the frame's module, and its value the frame's name. */
static inline bool frame_is_own_label(const struct frame *frame)
{
	return frame->kind == FRAME_LABEL && frame->module;
}

/* Its file without the root; "" if it has none. */
static inline const char *frame_path(const struct frame *frame)
{
	return frame->file ? frame->file + frame->root : "";
}

/* How much of a module's name identifies it: "libz.so" of "libz.so.1.2.13". NULL gives 0. */
size_t module_stem_length(const char *module);

/* Whether both are in one module, or neither has any. */
bool frame_same_module(const struct frame *a, const struct frame *b);

/* Whether they are one function, as one kind of frame, at one line. */
bool frame_equal(const struct frame *a, const struct frame *b);

/* The same for equal frames, in every run and on every host, so it may be stored. A frame that has
 * only a name and a kind hashes to hash_string(name, kind). */
uint64_t frame_hash(const struct frame *frame);

/* The same, at whatever line. */
static inline uint64_t frame_function_hash(const struct frame *frame)
{
	struct frame function = *frame;

	function.at = 0;
	return frame_hash(&function);
}

/* A `root` for a file whose real one cannot be known, from the look of its path: up to a folder of
 * packages, or to the last folder that is named like a version. 0 if nothing in it says. */
uint32_t path_guess_root(const char *path);

/* "user", "kernel", "inlined", "jit" or "label". */
const char *frame_kind_name(enum frame_kind kind);
