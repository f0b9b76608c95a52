#include "runtimes/dotnet/names.h"

#include "base/text.h"
#include "languages/language.h"
#include "runtimes/dotnet/bounds.h"
#include "runtimes/dotnet/method.h"
#include "runtimes/dotnet/pdb.h"

#define RETRY_METHOD (5 * SECOND) /* the runtime may have been changing what was read */
#define RETRY_LINES  (5 * MINUTE)
#define MAX_EMBEDDED MIB(16)

enum entry_kind { ENTRY_METHOD, ENTRY_ASSEMBLY, ENTRY_LINES };

struct known_method {
	int64_t failed; /* when; 0 if it was read */
	uint64_t lines; /* their key; 0 if its assembly has no PDB */
	uint32_t row, twin;
	uint32_t start, size; /* as in a dotnet_body */
	uint32_t bounds_size, name_size;
	bool is_resumable;
	char data[]; /* its bounds, its name and its assembly's. A stub's name is empty. */
};

struct known_lines {
	int64_t asked;
	size_t size; /* 0 until the PDB has been read */
	char table[];
};

static uint64_t key_of(const struct runtime_process *process, enum entry_kind kind, uint64_t a,
		       uint64_t b)
{
	const struct dotnet_process *clr = process->data;

	return hash_bytes((uint64_t[]){ kind, a, b }, 3 * sizeof(uint64_t),
			  process->image ^ clr->secret);
}

static void *recall(const struct runtime_process *process, uint64_t key)
{
	const struct dotnet_process *clr = process->data;

	return id_cache_use(clr->names, key, clock_monotonic());
}

static void *make_entry(const struct runtime_process *process, uint64_t key, size_t size)
{
	const struct dotnet_process *clr = process->data;

	id_cache_make_room(clr->names);
	return id_cache_put(clr->names, NULL, key, size, clock_monotonic());
}

static const struct known_method *recall_method(const struct runtime_process *process,
						struct dotnet_code code)
{
	return code.head ? recall(process, key_of(process, ENTRY_METHOD, code.head, code.mark)) :
			   NULL;
}

static bool has_lines_or_asked(const struct runtime_process *process, uint64_t key)
{
	const struct known_lines *lines = recall(process, key);

	return lines && (lines->size || clock_monotonic() - lines->asked < RETRY_LINES);
}

static bool is_settled(const struct runtime_process *process, const struct known_method *method)
{
	if (!method || method->failed)
		return method && clock_monotonic() - method->failed < RETRY_METHOD;
	return !method->lines || has_lines_or_asked(process, method->lines);
}

/* A request starts with the PDB's id. */
static uint64_t lines_key(const struct runtime_process *process, const uint8_t *id)
{
	return key_of(process, ENTRY_LINES, hash_bytes(id, PDB_ID_SIZE, 0), 0);
}

static void keep_lines(struct runtime_process *process, struct cursor request, struct cursor table)
{
	size_t size = cursor_left(&table);
	struct known_lines *lines =
		make_entry(process, lines_key(process, request.at), sizeof(*lines) + size);

	*lines = (struct known_lines){ clock_monotonic(), size };
	memcpy(lines->table, table.at, size);
}

static void read_embedded_lines(struct runtime_process *process,
				const struct dotnet_assembly *assembly)
{
	struct dotnet_process *clr = process->data;
	AUTO(buf) struct buf request = {};
	AUTO(buf) struct buf table = {};
	size_t size = MIN(assembly->embedded_size, MAX_EMBEDDED);

	buf_add(&request, assembly->pdb_id, PDB_ID_SIZE);
	if (!runtime_read(process, assembly->embedded_pdb, buf_reserve(&request, size), size))
		return;
	request.size += size;
	allowance_pay_for_parsing(&clr->allowance, size);
	if (runtime_parse(process, dotnet_parse_pdb, cursor_over(request.data, request.size),
			  &table))
		keep_lines(process, cursor_over(request.data, request.size),
			   cursor_over(table.data, table.size));
}

/* The runtime, too, looks for a PDB beside its assembly. */
static void ask_for_lines(struct runtime_process *process, struct memory_window *memory,
			  const struct dotnet_image *image, const struct dotnet_assembly *assembly)
{
	struct cursor id = cursor_over(assembly->pdb_id, PDB_ID_SIZE);
	AUTO(buf) struct buf path = {};

	keep_lines(process, id, cursor_over(NULL, 0));
	if (assembly->embedded_size) {
		read_embedded_lines(process, assembly);
		return;
	}
	dotnet_image_path(memory, image, &path);
	if (*buf_text(&path) != '/')
		return;
	path.size = path_base(path.data) - path.data;
	buf_add_text(&path, assembly->pdb_name);
	runtime_parse_file(process, buf_text(&path), dotnet_parse_pdb, id, keep_lines);
}

/* NULL if it cannot be read. Another assembly may take the address of one that was unloaded. */
static const struct dotnet_assembly *find_assembly(struct runtime_process *process,
						   struct memory_window *memory,
						   const struct dotnet_image *image)
{
	uint64_t key = key_of(process, ENTRY_ASSEMBLY, image->base, image->stamp);
	const struct dotnet_assembly *known = recall(process, key);
	struct dotnet_assembly read;

	if (known || !dotnet_read_assembly(memory, image, &read))
		return known;
	return memcpy(make_entry(process, key, sizeof(read)), &read, sizeof(read));
}

struct method_reading {
	struct known_method *head;
	struct dotnet_body body;
	struct dotnet_spelling spelling;
	const char *assembly;
};

static bool read_defined(struct runtime_process *process, struct memory_window *memory,
			 const struct dotnet_method *method, struct method_reading *ret)
{
	struct dotnet_process *clr = process->data;
	const struct dotnet_assembly *assembly = NULL;
	struct dotnet_image image;

	if (dotnet_find_image(memory, method->module, &clr->members.assembly, &image))
		assembly = find_assembly(process, memory, &image);
	if (!assembly || !dotnet_name_method(memory, assembly, method->row, &ret->spelling))
		return false;
	ret->assembly = assembly->name;
	ret->head->row = method->row;
	ret->head->lines = *assembly->pdb_name ? lines_key(process, assembly->pdb_id) : 0;
	if (ret->head->lines && !has_lines_or_asked(process, ret->head->lines))
		ask_for_lines(process, memory, &image, assembly);
	return true;
}

static bool read_method(struct runtime_process *process, struct dotnet_code code,
			struct method_reading *ret)
{
	struct dotnet_process *clr = process->data;
	struct memory_window memory = { .process = process };
	struct dotnet_method method;
	char name[DOTNET_NAME_MAX];

	if (!dotnet_read_body(&memory, clr->major, &clr->members, code, &ret->body) ||
	    !dotnet_read_method(&memory, clr->major, ret->body.method, &method))
		return false;
	if (!method.dynamic_name)
		return read_defined(process, &memory, &method, ret);
	dotnet_text(&memory, method.dynamic_name, name);
	if (!text_after(name, "IL_STUB_"))
		dotnet_spell_dynamic(&ret->spelling, name);
	return !memory.failed;
}

static void keep_method(struct runtime_process *process, struct dotnet_code code,
			struct method_reading *read)
{
	struct known_method *head = read->head;
	AUTO(buf) struct buf data = {};

	/* A frame whose twin is 0 would be taken for any one overload that has a number. */
	head->twin = read->spelling.twin + 1;
	head->is_resumable = read->spelling.is_resumable;
	head->start = read->body.start;
	head->size = read->body.size;
	head->bounds_size = head->lines ? read->body.bounds.size : 0;
	head->name_size = read->spelling.name.size + 1;
	buf_add(&data, read->body.bounds.data, head->bounds_size);
	buf_add(&data, buf_text(&read->spelling.name), head->name_size);
	buf_add_string(&data, read->assembly);

	struct known_method *kept =
		make_entry(process, key_of(process, ENTRY_METHOD, code.head, code.mark),
			   sizeof(*kept) + data.size);

	*kept = *head;
	memcpy(kept->data, data.data, data.size);
}

void dotnet_names_learn(struct runtime_process *process, struct dotnet_code code)
{
	struct dotnet_process *clr = process->data;
	const struct known_method *known = recall_method(process, code);
	struct known_method head = {};
	struct method_reading read = { .head = &head };

	if (is_settled(process, known) || !allowance_left(&clr->allowance, clock_monotonic()))
		return;

	/* The process is charged for CPU time, which a busy machine does not run down. */
	int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);

	if (!read_method(process, code, &read))
		head.failed = clock_monotonic();
	clr->misses = clr->members.assembly ? 0 : clr->misses + (head.failed != 0);
	if (!head.failed || !known || known->failed)
		keep_method(process, code, &read);
	allowance_pay(&clr->allowance, clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
	buf_free(&read.body.bounds);
	buf_free(&read.spelling.name);
}

struct dotnet_code dotnet_frame_code(const struct stack_frame *frame)
{
	if (frame->tag != WORD_RUNTIME || !frame->extra_count)
		return (struct dotnet_code){};
	return (struct dotnet_code){ frame->value & ~DOTNET_COLLECTING, frame->extra[0] >> 32 };
}

bool dotnet_names_know(struct runtime_process *process, const struct stack_frame *frame)
{
	return is_settled(process, recall_method(process, dotnet_frame_code(frame)));
}

static uint32_t offset_in(const struct known_method *method, const struct stack_frame *frame)
{
	return method->start + (frame->extra[0] & DOTNET_OFFSET_MASK);
}

struct dotnet_traits dotnet_names_traits(struct runtime_process *process,
					 const struct stack_frame *frame)
{
	const struct known_method *method = recall_method(process, dotnet_frame_code(frame));

	if (!method || method->failed)
		return (struct dotnet_traits){};
	return (struct dotnet_traits){ method->is_resumable,
				       offset_in(method, frame) >= method->size };
}

/* A name has its namespace, so the folders of its file need not tell it from any other. */
static void add_place(const struct runtime_process *process, const struct known_method *method,
		      uint32_t offset, struct frame *frame)
{
	const struct known_lines *lines = method->lines ? recall(process, method->lines) : NULL;
	uint32_t il = dotnet_il_at(cursor_over(method->data, method->bounds_size), offset);
	struct dotnet_place place;

	if (!lines ||
	    !dotnet_find_place(cursor_over(lines->table, lines->size), method->row, il, &place))
		return;
	frame->file = place.file;
	frame->root = path_base(place.file) - place.file;
	frame->line = place.line;
	frame->at = place.at;
}

void dotnet_names_name(struct runtime_process *process, struct stack_frame *frame,
		       struct profile *profile)
{
	const struct dotnet_process *clr = process->data;
	const struct known_method *method = recall_method(process, dotnet_frame_code(frame));

	if (!method || method->failed)
		return;

	const char *name = method->data + method->bounds_size, *assembly = name + method->name_size;
	AUTO_FREE char *package = map_find(&clr->packages, hash_string(assembly, 0)) ?
					  xasprintf(MODULE_OF_NUGET "%s", assembly) :
					  NULL;
	struct frame named = { .name = name,
			       .module = package	   ?:
						 *assembly ? assembly :
							     NULL,
			       .kind = FRAME_JIT,
			       .twin = method->twin };

	add_place(process, method, offset_in(method, frame), &named);
	frame->named = (struct named_offset){ .naming = NAMING_NAMED };
	if (*name)
		frame->named.frames[frame->named.count++] = profile_frame(profile, &named);
}
