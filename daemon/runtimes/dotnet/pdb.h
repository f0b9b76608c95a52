/* Takes each method's file and lines from a portable PDB. */
#pragma once

#include "targets/worker_task.h"

/* The request is the PDB's id and then, for one that is embedded in its assembly, that entry's
 * data. Otherwise the PDB is the first file. The reply is a table for dotnet_find_place(). */
worker_task dotnet_parse_pdb;

struct dotnet_place {
	const char *file; /* within the table */
	uint32_t line;	  /* where the method starts */
	uint32_t at;	  /* of the offset in its IL; 0 if there is none */
};

/* `row` is the method's. The table is untrusted. Returns false if the method has no source. */
bool dotnet_find_place(struct cursor table, uint32_t row, uint32_t il, struct dotnet_place *ret);
