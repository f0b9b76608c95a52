#include "runtimes/dotnet/tables.h"

#include "base/text.h"

#define ROOT_SIGNATURE 0x424a5342 /* "BSJB" */
#define MAX_ROWS       0xffffff
#define HAS_EXTRA_WORD 0x40

/* What a column holds. ROW_OF() is the number of a row in one table. The rest after BLOB are
 * "coded": the number of a row, and a few bits that say in which of several tables. */
enum column {
	END,
	U16,
	U32,
	STRING,
	GUID,
	BLOB,
	TYPE_OR_REF,
	HAS_CONSTANT,
	HAS_ATTRIBUTE,
	HAS_MARSHAL,
	HAS_SECURITY,
	MEMBER_PARENT,
	HAS_SEMANTICS,
	METHOD_OR_REF,
	FORWARDED,
	IMPLEMENTATION,
	ATTRIBUTE_TYPE,
	SCOPE,
	FIRST_ROW_OF,
};

#define ROW_OF(table) (FIRST_ROW_OF + (table))
#define IN(table)     (1ULL << (table))

static const struct coding {
	uint8_t bits;
	uint64_t tables;
} codings[FIRST_ROW_OF] = {
	[TYPE_OR_REF] = { 2, IN(0x01) | IN(0x02) | IN(0x1b) },
	[HAS_CONSTANT] = { 2, IN(0x04) | IN(0x08) | IN(0x17) },
	[HAS_ATTRIBUTE] = { 5, IN(0x00) | IN(0x01) | IN(0x02) | IN(0x04) | IN(0x06) | IN(0x08) |
				       IN(0x09) | IN(0x0a) | IN(0x0e) | IN(0x11) | IN(0x14) |
				       IN(0x17) | IN(0x1a) | IN(0x1b) | IN(0x20) | IN(0x23) |
				       IN(0x26) | IN(0x27) | IN(0x28) | IN(0x2a) | IN(0x2b) |
				       IN(0x2c) },
	[HAS_MARSHAL] = { 1, IN(0x04) | IN(0x08) },
	[HAS_SECURITY] = { 2, IN(0x02) | IN(0x06) | IN(0x20) },
	[MEMBER_PARENT] = { 3, IN(0x01) | IN(0x02) | IN(0x06) | IN(0x1a) | IN(0x1b) },
	[HAS_SEMANTICS] = { 1, IN(0x14) | IN(0x17) },
	[METHOD_OR_REF] = { 1, IN(0x06) | IN(0x0a) },
	[FORWARDED] = { 1, IN(0x04) | IN(0x06) },
	[IMPLEMENTATION] = { 2, IN(0x23) | IN(0x26) | IN(0x27) },
	[ATTRIBUTE_TYPE] = { 3, IN(0x06) | IN(0x0a) },
	[SCOPE] = { 2, IN(0x00) | IN(0x01) | IN(0x1a) | IN(0x23) },
};

/* The tables lie in order, so this has each one up to the last that is read. */
static const uint8_t schema[TABLE_COUNT][METADATA_MAX_COLUMNS + 1] = {
	[TABLE_MODULE] = { U16, STRING, GUID, GUID, GUID },
	[0x01] = { SCOPE, STRING, STRING }, /* TypeRef */
	[TABLE_TYPE] = { U32, STRING, STRING, TYPE_OR_REF, ROW_OF(0x04), ROW_OF(TABLE_METHOD) },
	[0x04] = { U16, STRING, BLOB }, /* Field */
	[TABLE_METHOD] = { U32, U16, U16, STRING, BLOB, ROW_OF(0x08) },
	[0x08] = { U16, U16, STRING },					  /* Param */
	[0x09] = { ROW_OF(TABLE_TYPE), TYPE_OR_REF },			  /* InterfaceImpl */
	[0x0a] = { MEMBER_PARENT, STRING, BLOB },			  /* MemberRef */
	[0x0b] = { U16, HAS_CONSTANT, BLOB },				  /* Constant */
	[0x0c] = { HAS_ATTRIBUTE, ATTRIBUTE_TYPE, BLOB },		  /* CustomAttribute */
	[0x0d] = { HAS_MARSHAL, BLOB },					  /* FieldMarshal */
	[0x0e] = { U16, HAS_SECURITY, BLOB },				  /* DeclSecurity */
	[0x0f] = { U16, U32, ROW_OF(TABLE_TYPE) },			  /* ClassLayout */
	[0x10] = { U32, ROW_OF(0x04) },					  /* FieldLayout */
	[0x11] = { BLOB },						  /* StandAloneSig */
	[0x12] = { ROW_OF(TABLE_TYPE), ROW_OF(0x14) },			  /* EventMap */
	[0x14] = { U16, STRING, TYPE_OR_REF },				  /* Event */
	[0x15] = { ROW_OF(TABLE_TYPE), ROW_OF(0x17) },			  /* PropertyMap */
	[0x17] = { U16, STRING, BLOB },					  /* Property */
	[0x18] = { U16, ROW_OF(TABLE_METHOD), HAS_SEMANTICS },		  /* MethodSemantics */
	[0x19] = { ROW_OF(TABLE_TYPE), METHOD_OR_REF, METHOD_OR_REF },	  /* MethodImpl */
	[0x1a] = { STRING },						  /* ModuleRef */
	[0x1b] = { BLOB },						  /* TypeSpec */
	[0x1c] = { U16, FORWARDED, STRING, ROW_OF(0x1a) },		  /* ImplMap */
	[0x1d] = { U32, ROW_OF(0x04) },					  /* FieldRVA */
	[0x20] = { U32, U16, U16, U16, U16, U32, BLOB, STRING, STRING },  /* Assembly */
	[0x23] = { U16, U16, U16, U16, U32, BLOB, STRING, STRING, BLOB }, /* AssemblyRef */
	[0x26] = { U32, STRING, BLOB },					  /* File */
	[0x27] = { U32, U32, STRING, STRING, IMPLEMENTATION },		  /* ExportedType */
	[0x28] = { U32, U32, STRING, IMPLEMENTATION },			  /* ManifestResource */
	[TABLE_NESTED] = { ROW_OF(TABLE_TYPE), ROW_OF(TABLE_TYPE) },
	[TABLE_DOCUMENT] = { BLOB, GUID, BLOB, GUID },
	[TABLE_METHOD_DEBUG] = { ROW_OF(TABLE_DOCUMENT), BLOB },
};

static uint32_t column_width(const struct metadata *metadata, uint8_t column)
{
	struct coding coding = column >= FIRST_ROW_OF ?
				       (struct coding){ 0, IN(column - FIRST_ROW_OF) } :
				       codings[column];

	if (column == U16 || column == U32)
		return column == U16 ? 2 : 4;
	if (column <= BLOB)
		return metadata->wide_heaps >> (column - STRING) & 1 ? 4 : 2;
	for (uint64_t left = coding.tables; left; left &= left - 1) {
		if (metadata->rows[__builtin_ctzll(left)] >> (16 - coding.bits))
			return 4;
	}
	return 2;
}

struct metadata_column metadata_column(const struct metadata *metadata, enum metadata_table table,
				       size_t column)
{
	struct metadata_column found = { .rows = metadata->rows[table] };

	for (size_t i = 0; schema[table][i] != END; i++) {
		uint32_t width = column_width(metadata, schema[table][i]);

		if (i == column) {
			found.first = metadata->starts[table] + found.stride;
			found.width = width;
		}
		found.stride += width;
	}
	return found;
}

bool metadata_read_root(struct metadata *metadata, struct cursor root)
{
	*metadata = (struct metadata){};
	if (cursor_u32(&root) != ROOT_SIGNATURE)
		return false;
	cursor_take(&root, 8);
	cursor_take(&root, cursor_u32(&root) + 2ULL); /* the version's name, and flags */
	for (uint32_t left = cursor_u16(&root); left && !root.failed; left--) {
		struct metadata_span span = { .offset = cursor_u32(&root) };
		const char *name;

		span.size = cursor_u32(&root);
		name = cursor_string(&root);
		cursor_take(&root, -cursor_offset(&root) % 4);
		if (text_equal(name, "#~") || text_equal(name, "#-"))
			metadata->tables = span;
		else if (text_equal(name, "#Strings"))
			metadata->strings = span;
		else if (text_equal(name, "#Blob"))
			metadata->blobs = span;
		else if (text_equal(name, "#Pdb"))
			metadata->pdb = span;
	}
	return !root.failed && metadata->tables.size;
}

bool metadata_read_tables(struct metadata *metadata, struct cursor header)
{
	uint64_t present, at;
	bool placed = true;

	cursor_take(&header, 6);
	metadata->wide_heaps = cursor_u8(&header);
	cursor_u8(&header);
	present = cursor_u64(&header);
	cursor_u64(&header);
	for (size_t table = 0; table < TABLE_COUNT; table++)
		metadata->rows[table] = present >> table & 1 ? cursor_u32(&header) : 0;
	at = cursor_offset(&header) + (metadata->wide_heaps & HAS_EXTRA_WORD ? 4 : 0);
	for (size_t table = 0; table < TABLE_COUNT; table++) {
		uint32_t rows = metadata->rows[table];

		/* Nothing says where the tables are that follow one which is not known. */
		if (rows > MAX_ROWS || (rows && !placed && *schema[table]))
			return false;
		placed = placed && (!rows || *schema[table]);
		metadata->starts[table] = metadata->tables.offset + at;
		at += (uint64_t)rows * metadata_column(metadata, table, 0).stride;
	}
	return !header.failed && at <= metadata->tables.size;
}
