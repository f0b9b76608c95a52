/* Greenlets, on which gevent and eventlet are built, all run on their thread's one stack. Each
 * starts below the code that first switched to it, which has long since been overwritten. So what
 * lies above a greenlet's start is no caller of it, even where it can still be unwound. */
#pragma once

#include "runtimes/runtime.h"

#define FRAME_GREENLET "[greenlet]"

/* If the stack is a greenlet's, makes the frame that started it the root. `frames` are those on the
 * root's side of the outermost Python frame, leaf first. */
void greenlet_mark_root(struct stack_frame *frames, size_t count, struct profile *profile);
