/* Makes a file's table of names from all that it and its debug files hold.
 * For a worker only: the libraries that it calls may crash on a bad file. */
#pragma once

#include "naming/table.h"
#include "targets/workers.h"

/* DWARF is read with the symbols up to the first size of .debug_info, and whole up to the second.
 */
#define DWARF_SMALL MIB(2)
#define DWARF_HUGE  MIB(32)

/* Go's lines are read with the symbols up to this size of its tables by instruction. Beyond it they
 * count as huge DWARF does. */
#define GO_LINES_HUGE MIB(8)

enum extract_depth {
	EXTRACT_SYMBOLS,      /* no DWARF */
	EXTRACT_SMALL_DWARF,  /* DWARF if it is small */
	EXTRACT_ALL_DWARF,    /* unless it is huge */
	EXTRACT_WANTED_DWARF, /* DWARF for the functions at the wanted addresses */
};

/* A worker asks for split DWARF by a .dwo file's path, or for the program's package by this. */
#define SPLIT_PACKAGE ".dwp"

enum { FILE_PROGRAM, FILE_DEBUG, FILE_SHARED_DEBUG, FILE_ROLES };

/* The request is a depth, and for EXTRACT_WANTED_DWARF the addresses, all as varints. The reply is
 * for table_open(). -EBADMSG if neither the program nor its debug file is ELF. */
worker_task extract_names;
