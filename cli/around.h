/* `diff --around`: what a moment has more or less of than the time around it. */
#pragma once

#include <jansson.h>

/* A moment has too few samples for a verdict, so this lists the differences as they were measured.
 */
void print_around(const json_t *reply);
