#include "runtimes/dotnet/method.h"

/* MethodDescs follow the head of their chunk, which has the upper half of their rows' numbers. */
#define METHOD_CHUNK_INDEX 2
#define METHOD_FLAGS	   6
#define METHOD_KIND_MASK   7
#define METHOD_DYNAMIC	   7
#define CHUNK_SIZE	   24
#define CHUNK_ROWS	   18
#define ROW_BITS	   12
#define ROW_MASK	   ((1U << ROW_BITS) - 1)

/* In a MethodTable, the record of a type. */
#define TYPE_SLOT_FLAGS	 8
#define TYPE_VIRTUALS	 12
#define TYPE_MODULE	 24
#define TYPE_CANONICAL	 40
#define TYPE_SLOTS	 48
#define TYPE_SIZE	 64
#define HAS_OWN_MODULE	 0x10
#define IS_NOT_CANONICAL 2

#define MAX_NESTING   8
#define MAX_OVERLOADS 64   /* of one async method */
#define MAX_SIBLINGS  4096 /* among which overloads are looked for */

/* In .NET 8, a type names the module that loaded it: for List<Item>, that is Item's. The one that
 * defines it is then in the last of some optional slots, of which two come before the pointers to
 * its virtual methods, and the others after. */
static uint64_t defining_module_in_8(struct memory_window *memory, uint64_t type)
{
	uint64_t canonical = window_word(memory, type + TYPE_CANONICAL);

	if ((canonical & 3) == IS_NOT_CANONICAL)
		type = canonical - IS_NOT_CANONICAL;

	uint64_t flags = window_number(memory, type + TYPE_SLOT_FLAGS, 2);
	uint64_t slot = __builtin_popcountll(flags & (HAS_OWN_MODULE - 1));
	uint64_t pointers = (window_number(memory, type + TYPE_VIRTUALS, 2) + 7) / 8;

	if (!(flags & HAS_OWN_MODULE))
		return window_word(memory, type + TYPE_MODULE);
	return window_word(memory, type + (slot < 2 ? TYPE_SLOTS + 8 * slot :
						      TYPE_SIZE + 8 * (pointers + slot - 2)));
}

bool dotnet_read_method(struct memory_window *memory, uint32_t major, uint64_t address,
			struct dotnet_method *ret)
{
	uint32_t row = window_number(memory, address, 2) & ROW_MASK;
	uint64_t chunk =
		address - 8 * window_number(memory, address + METHOD_CHUNK_INDEX, 1) - CHUNK_SIZE;

	*ret = (struct dotnet_method){};
	if ((window_number(memory, address + METHOD_FLAGS, 2) & METHOD_KIND_MASK) ==
	    METHOD_DYNAMIC) {
		ret->dynamic_name = window_word(memory, address + (major == 8 ? 24 : 32));
		return ret->dynamic_name;
	}

	uint64_t type = window_word(memory, chunk);

	ret->row = (window_number(memory, chunk + CHUNK_ROWS, 2) & ROW_MASK) << ROW_BITS | row;
	ret->module = major == 8 ? defining_module_in_8(memory, type) :
				   window_word(memory, type + TYPE_MODULE);
	return !memory->failed;
}

struct reader {
	struct memory_window *memory;
	const struct dotnet_assembly *assembly;
};

static struct metadata_column column_of(struct reader reader, enum metadata_table table,
					size_t column)
{
	return metadata_column(&reader.assembly->metadata, table, column);
}

static uint32_t cell(struct reader reader, struct metadata_column column, uint32_t row)
{
	return dotnet_cell(reader.memory, reader.assembly, column, row);
}

/* The last row whose cell is no more than the value, in a column that is in order; or 0. */
static uint32_t search(struct reader reader, struct metadata_column column, uint32_t value)
{
	uint32_t low = 0, high = column.rows;

	while (low < high) {
		uint32_t middle = high - (high - low) / 2;

		if (cell(reader, column, middle) <= value)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

static uint32_t outer_type(struct reader reader, uint32_t type)
{
	struct metadata_column inner = column_of(reader, TABLE_NESTED, NESTED_INNER);
	uint32_t row = search(reader, inner, type);

	if (cell(reader, inner, row) != type)
		return 0;
	return cell(reader, column_of(reader, TABLE_NESTED, NESTED_OUTER), row);
}

static void type_text(struct reader reader, uint32_t type, size_t column,
		      char text[static DOTNET_NAME_MAX])
{
	dotnet_string(reader.memory, reader.assembly,
		      cell(reader, column_of(reader, TABLE_TYPE, column), type), text);
}

/* The compiler sorts its own types by name, so the state machines of overloads lie together. */
static uint32_t earlier_state_machines(struct reader reader, uint32_t type, const char *name)
{
	size_t stem = dotnet_state_machine_stem(name);
	char other[DOTNET_NAME_MAX];
	uint32_t count = 0;

	for (; stem && count < MAX_OVERLOADS && count + 1 < type; count++) {
		type_text(reader, type - count - 1, TYPE_NAME, other);
		if (strncmp(name, other, stem) != 0 ||
		    outer_type(reader, type - count - 1) != outer_type(reader, type))
			break;
	}
	return count;
}

static void spell_type(struct reader reader, uint32_t type, size_t depth,
		       struct dotnet_spelling *spelling)
{
	uint32_t outer = depth < MAX_NESTING ? outer_type(reader, type) : 0;
	char text[DOTNET_NAME_MAX];

	if (outer) {
		spell_type(reader, outer, depth + 1, spelling);
	} else {
		type_text(reader, type, TYPE_NAMESPACE, text);
		dotnet_spell_namespace(spelling, text);
	}
	type_text(reader, type, TYPE_NAME, text);
	dotnet_spell_type(spelling, text, depth ? 0 : earlier_state_machines(reader, type, text));
}

bool dotnet_name_method(struct memory_window *memory, const struct dotnet_assembly *assembly,
			uint32_t row, struct dotnet_spelling *ret)
{
	struct reader reader = { memory, assembly };
	struct metadata_column names = column_of(reader, TABLE_METHOD, METHOD_NAME);
	struct metadata_column firsts = column_of(reader, TABLE_TYPE, TYPE_METHODS);
	uint32_t type = search(reader, firsts, row);
	uint32_t first = cell(reader, firsts, type);
	uint32_t name = cell(reader, names, row), earlier = 0;
	char text[DOTNET_NAME_MAX];

	if (!type || !name)
		return false;
	/* The heap has each string once. */
	for (uint32_t other = first; other < row && other - first < MAX_SIBLINGS; other++)
		earlier += cell(reader, names, other) == name;
	spell_type(reader, type, 0, ret);
	dotnet_string(memory, assembly, name, text);
	dotnet_spell_method(ret, text, earlier);
	return !memory->failed && ret->name.size;
}
