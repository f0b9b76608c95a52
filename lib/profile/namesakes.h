/* Namesakes are different functions with one name, such as `get` in two files.
 *
 * What is stored keeps each function's own name. Before a profile is shown, its namesakes get
 * longer names, with as little as tells them apart: `get (orders/views.py)`, `helper (a.c)` or
 * `main (api)`. A function that has no namesake in that profile keeps its name. */
#pragma once

#include "profile/profile.h"

/* Makes a profile ready to show. It does three things:
 * - A frame that lacks part of its place joins the one function that it can be. For example, a
 *   function has no file until its debug file is found.
 * - Unless `keep_lines` is set, frames that differ only in the running line become one.
 * - Namesakes get their longer names.
 * If that merged any nodes, it returns each old node's new number, for the caller to free.
 * Otherwise it returns NULL. */
uint32_t *profile_settle(struct profile *profile, bool keep_lines);

/* The last of those steps alone. No frame or node changes its number. */
void profile_name_namesakes(struct profile *profile);

/* Whether `text` is the frame's own name, or any longer name that it could be given. So a name that
 * was shown for one window still finds its function in another, where it has no namesake. */
bool frame_answers_to(const struct frame *frame, const char *text);

/* Frames with equal keys have one name, and are all kernel frames, or labels, or other code. */
uint64_t frame_name_key(const struct frame *frame);

/* Frames of one name with equal keys are one function, whether inlined or not, at any line. */
uint64_t frame_place_key(const struct frame *frame);
