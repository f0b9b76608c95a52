/* Whose code a frame is: the program's own, or something beneath it that every program goes
 * through. Each language's rules are in lib/languages/. Captures and HTML exports carry their
 * outcome to the page. */
#pragma once

#include "profile/frame.h"

/* From the layer that says least about a program to the one that says most. */
enum layer { LAYER_LABEL, LAYER_SCHEDULER, LAYER_KERNEL, LAYER_SYSTEM, LAYER_OWN };

enum layer frame_layer(const struct frame *frame);

/* "scheduler" or "system". NULL for the others, which follow from a frame's kind. */
const char *layer_name(enum layer layer);
