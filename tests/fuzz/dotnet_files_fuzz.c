/* The input is read as each of the files that a worker parses for .NET: the runtime's library, a
 * deps.json and a PDB. It is also laid over a sound PDB, and searched as the table that a worker
 * which was taken over may send. */
#include <sys/mman.h>

#include "../unit/dotnet_model.h"
#include "runtimes/dotnet/assembly.h"
#include "runtimes/dotnet/file.h"
#include "runtimes/dotnet/packages.h"
#include "runtimes/dotnet/pdb.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int file_of(const void *data, size_t size)
{
	int fd = memfd_create("input", 0);

	if (pwrite(fd, data, size, 0) < 0)
		abort();
	return fd;
}

static void search(struct cursor table)
{
	struct dotnet_place place;

	for (uint32_t row = 0; row < 8; row++) {
		if (dotnet_find_place(table, row, 4 * row, &place) &&
		    strlen(place.file) >= cursor_left(&table))
			abort();
	}
}

static void parse(worker_task *task, const void *data, size_t size)
{
	AUTO_CLOSE int fd = file_of(data, size);
	AUTO(buf) struct buf reply = {};
	struct error err;

	if (task(cursor_over(MODEL_PDB_ID, PDB_ID_SIZE), (int[]){ fd, -1, -1 }, &reply, &err) == 0)
		search(cursor_over(reply.data, reply.size));
}

static void recognise(const void *data, size_t size)
{
	AUTO_CLOSE int fd = file_of(data, size);
	AUTO(buf) struct buf note = {};
	struct dotnet_file file;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf)
		dotnet_recognise(elf, fd, "", &file, &note);
	elf_end(elf);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(buf) struct buf pdb = {};

	recognise(data, size);
	parse(dotnet_parse_packages, data, size);
	parse(dotnet_parse_pdb, data, size);
	search(cursor_over(data, size));
	model_add_pdb(&pdb);
	for (size_t i = 0; i + 1 < size; i += 2)
		pdb.data[data[i] % pdb.size] = (char)data[i + 1];
	parse(dotnet_parse_pdb, pdb.data, pdb.size);
	return 0;
}
