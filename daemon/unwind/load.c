#include "unwind/load.h"

#include "unwind/table_build.h"

static void recognise(const struct code_file *code, const char *path, struct loaded *loaded)
{
	for (const struct runtime *const *runtime = all_runtimes; *runtime; runtime++) {
		struct runtime_file file = { .runtime = *runtime };
		enum recognition found = (*runtime)->recognise(&file, code->elf, code->fd, path);

		if (found != NOT_RECOGNISED) {
			loaded->runtime = file;
			loaded->runtime_supported = found == RECOGNISED;
			return;
		}
	}
}

static void add_symbols(const struct opened *file, struct symbols *symbols, struct loaded *loaded)
{
	struct error ignored;

	if (file_identify(file->fd, &loaded->identity, &ignored) < 0)
		return;
	loaded->symbols = file->key == VDSO_KEY ? symbols_add_vdso(symbols) :
						  symbols_add(symbols, file->fd, &loaded->identity,
							      file->pid, file->path);
}

void load_file(const struct opened *file, size_t max_bytes, struct symbols *symbols,
	       struct loaded *ret)
{
	AUTO(code_file) struct code_file code = {};

	*ret = (struct loaded){};

	int result = code_file_open(&code, file->fd, &ret->problem);

	if (result == 0 && opened_has_changed(file))
		result = error_set(&ret->problem, -ESTALE, "it was overwritten before it was read");
	if (result < 0) {
		ret->state = result == -ENOEXEC ? FILE_NOT_ELF : FILE_UNREADABLE;
		return;
	}
	if (symbols) {
		add_symbols(file, symbols, ret);
		recognise(&code, file->path, ret);
	}
	result = unwind_table_build(&code, max_bytes, &ret->table, &ret->problem);
	ret->state = result < 0 ? FILE_NO_ROOM : FILE_READY;
}
