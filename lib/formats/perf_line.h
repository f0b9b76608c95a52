/* The two kinds of line in `perf script` text. Any field may have been left out with -F.
 *
 *   COMMAND PID/TID [CPU] MISC DATE TIME: PERIOD EVENT: [DETAILS] [FRAME]
 *   	ADDRESS SYMBOL+0xOFFSET (MODULE)
 *
 * Commands, symbols and modules may all hold spaces, digits and brackets. */
#pragma once

#include "formats/reader.h"

struct perf_header {
	struct span command, event, rest; /* empty where absent */
	uint32_t pid, tid;
	int32_t cpu;   /* -1 where absent, */
	int64_t time;  /* as is this, */
	double period; /* and this */
	bool has_id;
	/* It has a time or an address after other fields, which no frame's line would. */
	bool certain;
};

struct perf_frame {
	struct span address, symbol, module;
	bool inlined;
};

/* Any line can be taken as a header, if only as a command. Without `has_ids`, a number at the end
 * of the command is part of it. */
struct perf_header perf_parse_header(struct span line, bool has_ids);

/* False unless the text starts with an address. `has_modules` says that this file prints them. */
bool perf_parse_frame(struct span text, bool has_modules, struct perf_frame *ret);

/* The frame at the end of a header, where the recording has no call chains. */
bool perf_parse_header_frame(const struct perf_header *header, struct perf_frame *ret);

enum frame_kind perf_frame_kind(const struct perf_frame *frame);
