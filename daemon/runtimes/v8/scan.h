/* What a worker finds in a script's source, and in its source map. */
#pragma once

#include "targets/worker_task.h"

/* The request is the script's path as a string, the width of a character as a byte, and its text.
 * The reply is these blobs, in order. */
worker_task v8_scan_script;

enum v8_scanned {
	V8_SCANNED_METHODS,
	V8_SCANNED_STARTS,
	V8_SCANNED_CLASS_NAMES,
	V8_SCANNED_LINES,   /* a table of places */
	V8_SCANNED_MAP,	    /* another, from a source map within the script; or empty */
	V8_SCANNED_OUTLINE, /* for a map in a file of its own, whose path it starts with; or empty
			     */
	V8_SCANNED_COUNT,
};

/* The request is eight bytes of the caller's and then that outline, and the file is the map. The
 * reply is a table of places. */
worker_task v8_scan_map;
