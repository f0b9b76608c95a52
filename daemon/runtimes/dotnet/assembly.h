/* An assembly, as the runtime has loaded it. It is read from the process's memory and not from its
 * file, which a deploy may have replaced, and which an assembly need not have. */
#pragma once

#include "runtimes/dotnet/tables.h"
#include "runtimes/memory_window.h"

#define DOTNET_NAME_MAX 256
#define PDB_ID_SIZE	20

/* Where a Module's assembly is. */
struct dotnet_image {
	uint64_t base;
	uint64_t record; /* its PEImage */
	uint32_t stamp;	 /* from its header, where compilers put a hash of the content */
	bool is_mapped;	 /* by its sections, and not as the file is */
};

/* It holds no pointers. */
struct dotnet_assembly {
	uint64_t root; /* the address of its metadata */
	struct metadata metadata;
	char name[DOTNET_NAME_MAX]; /* as Shop.dll */

	/* Its portable PDB, if it was compiled with one. */
	uint8_t pdb_id[PDB_ID_SIZE];
	char pdb_name[DOTNET_NAME_MAX];
	uint64_t embedded_pdb, embedded_size; /* the address of a compressed one */
};

/* A Module's layout differs with the release, the machine and the C library, so the member that
 * leads to the assembly is searched for, once. `*member` is its offset, or 0 at first. Returns
 * false for a module that the program has emitted itself. */
bool dotnet_find_image(struct memory_window *memory, uint64_t module, uint32_t *member,
		       struct dotnet_image *ret);

bool dotnet_read_assembly(struct memory_window *memory, const struct dotnet_image *image,
			  struct dotnet_assembly *ret);

/* Appends the path that it was loaded from, if any. */
void dotnet_image_path(struct memory_window *memory, const struct dotnet_image *image,
		       struct buf *out);

/* 0 if there is no such row. */
uint32_t dotnet_cell(struct memory_window *memory, const struct dotnet_assembly *assembly,
		     struct metadata_column column, uint32_t row);

/* Text that ends with a NUL, at an address or in the heap of strings. It is cut to fit. */
void dotnet_text(struct memory_window *memory, uint64_t address, char text[static DOTNET_NAME_MAX]);
void dotnet_string(struct memory_window *memory, const struct dotnet_assembly *assembly,
		   uint32_t index, char text[static DOTNET_NAME_MAX]);
