/* Finds the instructions of HotSpot's interpreter at which a frame is incomplete. It generates them
 * as it starts, and no table lists them, so they are known by their bytes. */
#pragma once

#include "runtimes/hotspot/vm.h"

/* Fills in the description's interpreter and edges. Returns false if they are not as expected. */
bool hotspot_find_interpreter(struct hotspot_vm *vm);

struct interpreter_scan {
	const char *code;  /* all of the interpreter */
	size_t start, end; /* of one codelet */
	struct hotspot_description *description;
	size_t count, entries, exits; /* of edges, and of the ways in and out that they are on */
};

/* Adds the edges of one codelet. Each processor's folder in arch/ provides this. */
void interpreter_scan_codelet(struct interpreter_scan *scan);

/* `ip` and `sp` are as in struct hotspot_edge. */
void interpreter_add_edge(struct interpreter_scan *scan, size_t start, size_t end, uint8_t ip,
			  uint8_t sp);
