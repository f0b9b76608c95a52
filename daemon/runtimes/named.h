/* What one word of a stack is shown as. */
#pragma once

#include "profile/profile.h"

#define SYMBOLS_MAX_FRAMES 32 /* for one offset: a function, and what is inlined there */

/* Whether an offset has a name; if not, why. */
enum naming {
	NAMING_NAMED,
	NAMING_STRIPPED,    /* no symbol table, and no debug file */
	NAMING_GAP,	    /* there are symbols, but none covers it */
	NAMING_PENDING,	    /* the file is still to be read */
	NAMING_UNREADABLE,  /* corrupt, or gone before it was read */
	NAMING_OVER_BUDGET, /* its table does not fit */
	NAMING_NO_JIT_MAP,  /* generated code that no perf map or jitdump covers */
	NAMING_COUNT,
};

struct named_offset {
	enum naming naming;
	uint32_t count;			     /* 0 in a function that is hidden */
	uint32_t frames[SYMBOLS_MAX_FRAMES]; /* the function first, then inlined ones, inwards */
};
