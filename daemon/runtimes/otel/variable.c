#include "runtimes/otel/variable.h"

#include "arch/elf.h"
#include "base/text.h"
#include "binary/code_file.h"
#include "binary/elf_symbols.h"

#define VARIABLE_NAME "otel_thread_ctx_v1"
#define MAX_FILES     512
#define MAX_MODULE    4096

/* The worker's reply, which is empty for a file that does not define it. */
struct variable_place {
	uint64_t access; /* enum tls_access */
	/* With TLS_FIXED, its offset from the thread pointer. Else the distance from the mapping of
	 * the request to the slot that the loader fills in. */
	int64_t value;
};

static bool find_symbol(Elf *elf, size_t *index, GElf_Sym *ret)
{
	struct section symbols;

	if (!section_find(elf, ".dynsym", &symbols))
		return false;
	for (*index = 0; gelf_getsym(symbols.data, (int)*index, ret); ++*index)
		if (GELF_ST_TYPE(ret->st_info) == STT_TLS && ret->st_shndx != SHN_UNDEF &&
		    text_equal(elf_strptr(elf, symbols.header.sh_link, ret->st_name) ?: "",
			       VARIABLE_NAME))
			return true;
	return false;
}

/* The slot's `value` is its address in the file. */
static struct variable_place find_slot(Elf *elf, size_t symbol)
{
	static const char *const names[] = { ".rela.dyn", ".rela.plt" };
	struct section section;
	GElf_Rela relocation;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!section_find(elf, names[i], &section))
			continue;
		for (int j = 0; gelf_getrela(section.data, j, &relocation); j++) {
			enum tls_access access =
				relocation_tls_access(GELF_R_TYPE(relocation.r_info));

			if (access != TLS_NONE && GELF_R_SYM(relocation.r_info) == symbol)
				return (struct variable_place){ access,
								(int64_t)relocation.r_offset };
		}
	}
	return (struct variable_place){ .access = TLS_NONE };
}

int otel_examine_file(struct cursor request, int files[WORKER_FILES], struct buf *reply,
		      struct error *err)
{
	AUTO(code_file) struct code_file file = {};
	uint64_t mapped = cursor_u64(&request);
	GElf_Phdr header;
	GElf_Sym symbol;
	size_t index;

	if (code_file_open(&file, files[0], err) < 0)
		return error_code(err->code);
	if (!find_symbol(file.elf, &index, &symbol))
		return 0;

	struct variable_place place = find_slot(file.elf, index);

	for (int i = 0; gelf_getphdr(file.elf, i, &header); i++) {
		if (file.is_program && header.p_type == PT_TLS)
			place = (struct variable_place){
				TLS_FIXED,
				tls_program_offset(header.p_memsz, header.p_align, symbol.st_value)
			};
		else if (!file.is_program && header.p_type == PT_LOAD && header.p_flags & PF_X &&
			 mapped < header.p_offset + header.p_filesz)
			place.value = (int64_t)(place.value -
						(header.p_vaddr - header.p_offset + mapped));
		else
			continue;
		buf_add(reply, &place, sizeof(place));
		break;
	}
	return 0;
}

static bool follow_slot(const struct runtime_process *process, struct variable_place place,
			uint64_t mapping, struct label_source *source)
{
	int64_t slot[2] = { place.value };

	if (place.access != TLS_FIXED &&
	    !runtime_read(process, mapping + place.value, slot,
			  place.access == TLS_OFFSET ? sizeof(*slot) : sizeof(slot)))
		return false;

	/* A descriptor's second word is an offset, or else points at a module and an offset. */
	bool is_offset = place.access == TLS_FIXED || place.access == TLS_OFFSET ||
			 (place.access == TLS_DESCRIPTOR && tls_is_offset(slot[1]));

	if (is_offset) {
		source->offset = (int32_t)slot[place.access == TLS_DESCRIPTOR];
		return source->offset != 0;
	}
	if (place.access == TLS_DESCRIPTOR && !runtime_read(process, slot[1], slot, sizeof(slot)))
		return false;
	source->module = slot[0];
	source->offset = (int32_t)slot[1];
	return place.access != TLS_NONE && slot[0] > 0 && slot[0] < MAX_MODULE;
}

/* Appends the worker's reply, and returns whether the file is musl. */
static bool examine(struct probe *probe, struct worker_pool *workers, struct process_ids ids,
		    const struct mapping *mapping, struct buf *reply)
{
	AUTO(opened_file) struct opened_file file = { .fd = -1 };
	struct error ignored;
	int code;

	{
		UNLOCKED;
		code = mapped_open(probe, ids, mapping->start, mapping->end, &file, &ignored);
	}
	if (code < 0)
		return false;

	struct work_order order = { otel_examine_file,
				    cursor_over(&mapping->offset, sizeof(mapping->offset)),
				    { file.fd, -1, -1 },
				    .max_reply = KIB(1),
				    .owner = file.stamp.owner };

	if (reply && workers_run(workers, &order, reply, &ignored) < 0)
		reply->size = 0;
	return strstr(file.path, "musl");
}

bool otel_find_variable(const struct runtime_process *process, struct process_ids ids,
			struct probe *probe, struct worker_pool *workers,
			struct label_source *source)
{
	AUTO_FREE mapping_vec mappings = {};
	bool found = false, has_musl = false;
	size_t files = 0;

	{
		UNLOCKED;
		mapped_list(ids.pid, NULL, &mappings);
	}
	vec_for_each(mapping, &mappings) {
		AUTO(buf) struct buf reply = {};
		struct variable_place place;

		if (mapping->kind != MAPPING_FILE || mapping->is_vdso || files++ >= MAX_FILES)
			continue;
		has_musl |= examine(probe, workers, ids, mapping, found ? NULL : &reply);
		if (reply.size != sizeof(place))
			continue;
		memcpy(&place, reply.data, sizeof(place));
		source->module = 0;
		found = follow_slot(process, place, mapping->start, source);
	}
	source->entry_size = has_musl ? sizeof(uint64_t) : 2 * sizeof(uint64_t);
	return found;
}
