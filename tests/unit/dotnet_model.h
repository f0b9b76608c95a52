/* A model of a .NET 8 process with one assembly, laid out from ECMA-335 and CoreCLR's headers. The
 * assembly is Shop.dll, which has an embedded PDB. It is this, with Pay() compiled by the JIT and
 * the body of Total() precompiled:
 *
 *   class Shop.Cart { Pay(); Pay(int); async Total(); }
 *
 * The second Pay() has lines 20 and 22 of Cart.cs, and Total() has line 30. */
#pragma once

#include "arch/machine.h"

#include "runtimes/dotnet/names.h"
#include MACHINE_RUNTIME(dotnet_functions.h)

#define AT(object)   ((uint64_t)(uintptr_t) & (object))
#define MODEL_PDB_ID "0123456789abcdefSTMP"

#define ADD(buf, type, ...) buf_add(buf, (type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }))

enum { MODEL_CLI = 0x200, MODEL_DEBUG = 0x240, MODEL_PDB_NAME = 0x280, MODEL_METADATA = 0x300 };
enum { MODEL_PDB = 0x500, MODEL_CODE = 0x700 };

struct dotnet_model {
	uint8_t image[0x800];
	uint64_t layout[3], pe_image[24], pe_assembly[2], module[180], type[8];
	struct {
		uint64_t type, next;
		uint16_t size, rows, unused[2];
		uint16_t methods[2][4];
	} chunk;
	struct dotnet_code_header header;
	uint32_t functions[8];
	uint8_t debug_info[16];

	struct dotnet_section section;
	uint64_t info[66], buckets[4][8];
	uint32_t precompiled_header[7], precompiled_functions[9];
};

struct model_stream {
	const char *name;
	struct buf bytes;
};

static inline void model_add_streams(struct buf *out, struct model_stream *streams, uint16_t count)
{
	uint32_t offset = 128;

	buf_add(out, "BSJB\1\0\1\0\0\0\0\0\4\0\0\0v4\0\0\0\0", 22);
	ADD(out, uint16_t, count);
	for (uint16_t i = 0; i < count; offset += streams[i++].bytes.size) {
		ADD(out, uint32_t, offset, streams[i].bytes.size);
		buf_add_string(out, streams[i].name);
		buf_add(out, "\0\0\0", -out->size % 4);
	}
	while (out->size < 128)
		buf_add_char(out, 0);
	for (uint16_t i = 0; i < count; i++) {
		buf_add(out, streams[i].bytes.data, streams[i].bytes.size);
		buf_free(&streams[i].bytes);
	}
}

static inline uint16_t model_string(struct buf *heap, const char *text)
{
	buf_add_string(heap, text);
	return heap->size - strlen(text) - 1;
}

static inline void model_add_metadata(struct buf *out)
{
	struct model_stream streams[] = { { .name = "#~" }, { .name = "#Strings" } };
	struct buf *tables = &streams[0].bytes, *heap = &streams[1].bytes;
	uint16_t none = model_string(heap, ""), file = model_string(heap, "Shop.dll");
	uint16_t shop = model_string(heap, "Shop"), cart = model_string(heap, "Cart");
	uint16_t pay = model_string(heap, "Pay"), total = model_string(heap, "Total");
	uint16_t machine = model_string(heap, "<Total>d__2"), next = model_string(heap, "MoveNext");

	ADD(tables, uint64_t, 0, 1 | 1 << 2 | 1 << 6 | 1ULL << 0x29, 0);
	ADD(tables, uint32_t, 1, 2, 4, 1);
	ADD(tables, uint16_t, 0, file, 0, 0, 0);
	ADD(tables, uint16_t, 0, 0, cart, shop, 0, 1, 1, 0, 0, machine, none, 0, 1, 4);
	ADD(tables, uint16_t, 0, 0, 0, 0, pay, 0, 1, 0, 0, 0, 0, pay, 0, 1);
	ADD(tables, uint16_t, 0, 0, 0, 0, total, 0, 1, 0, 0, 0, 0, next, 0, 1);
	ADD(tables, uint16_t, 2, 1);
	model_add_streams(out, streams, ARRAY_SIZE(streams));
}

/* It was built on Windows, from C:\Cart.cs. */
static inline void model_add_pdb(struct buf *out)
{
	struct model_stream streams[] = { { .name = "#Pdb" },
					  { .name = "#~" },
					  { .name = "#Blob" } };
	struct buf *tables = &streams[1].bytes, *blobs = &streams[2].bytes;

	buf_add_text(&streams[0].bytes, MODEL_PDB_ID);
	ADD(blobs, uint8_t, 0, 2, 'C', ':', 7, 'C', 'a', 'r', 't', '.', 'c', 's', 3, '\\', 1, 4);
	/* At 0 in the IL is line 22, at 5 a hidden point, and at 9 the line that is two before. */
	ADD(blobs, uint8_t, 14, 0, 0, 0, 5, 22, 1, 5, 0, 0, 4, 0, 5, 0x7d, 0);
	ADD(blobs, uint8_t, 6, 0, 0, 0, 5, 30, 1);
	ADD(tables, uint64_t, 0, 3ULL << 0x30, 0);
	ADD(tables, uint32_t, 1, 4);
	ADD(tables, uint16_t, 12, 0, 0, 0, 0, 0, 1, 16, 0, 0, 1, 31);
	model_add_streams(out, streams, ARRAY_SIZE(streams));
}

#define PUT(model, offset, type, ...) \
	memcpy((model)->image + (offset), (type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }))

static inline void model_make_image(struct dotnet_model *model)
{
	AUTO(buf) struct buf metadata = {};
	AUTO(buf) struct buf pdb = {};
	const uint32_t header = 0x40, directories = header + 24 + 96, stamp = 0x504d5453;

	model_add_metadata(&metadata);
	model_add_pdb(&pdb);
	PUT(model, 0, char, 'M', 'Z');
	PUT(model, 0x3c, uint32_t, header, 0x4550);
	PUT(model, directories + 8 * 6, uint32_t, MODEL_DEBUG, 2 * 28);
	PUT(model, directories + 8 * 14, uint32_t, MODEL_CLI, 72);
	PUT(model, MODEL_CLI + 8, uint32_t, MODEL_METADATA, metadata.size);
	memcpy(model->image + MODEL_METADATA, metadata.data, metadata.size);
	PUT(model, MODEL_DEBUG, uint32_t, 0, stamp, 0x504d0100, 2, 40, MODEL_PDB_NAME, 0);
	memcpy(model->image + MODEL_PDB_NAME, "RSDS" MODEL_PDB_ID "C:\\Shop.pdb", 36);

	/* Deflate's stored block: that it is the last, its size, and the complement of that. */
	PUT(model, MODEL_DEBUG + 28, uint32_t, 0, 0, 0, 17, 13 + pdb.size, MODEL_PDB, 0);
	PUT(model, MODEL_PDB, uint32_t, 0x4244504d, pdb.size, 1);
	PUT(model, MODEL_PDB + 9, uint16_t, pdb.size, ~pdb.size);
	memcpy(model->image + MODEL_PDB + 13, pdb.data, pdb.size);
}

/* Total() is at 0x1000 in the image, and has a handler at 0x1040. */
static inline void model_precompile(struct dotnet_model *model)
{
	const uint64_t entry = AT(model->image) + 0x1000;
	uint64_t *bucket = model->buckets[1 + (uint32_t)(entry >> 2) % 3];

	model->section = (struct dotnet_section){ AT(model->image), .module = AT(model->module) };
	model->module[144] = model->info[5] = AT(model->info);
	model->info[0] = AT(model->module);
	model->info[2] = AT(model->precompiled_header);
	model->info[10] = AT(model->precompiled_functions);
	model->info[11] = 2;
	model->info[56] = AT(model->buckets);
	model->buckets[0][0] = 3;
	bucket[1] = entry;
	bucket[5] = AT(model->chunk.methods[1]) >> 1;
	memcpy(model->precompiled_header, (uint32_t[]){ 0x525452, 9, 0, 1, 105, MODEL_CODE, 16 },
	       sizeof(model->precompiled_header));
	for (size_t i = 0; i < 3; i++)
		model->precompiled_functions[i * DOTNET_FUNCTION_SIZE / 4] = 0x1000 + 0x40 * i;
	/* An array of one item, which has one bound: from 0 on, the IL's 0. */
	PUT(model, MODEL_CODE, uint8_t, 4 << 1, 1, 0, 0, 0x02, 0x01, 0x03);
}

static inline void model_make(struct dotnet_model *model)
{
	*model = (struct dotnet_model){
		.layout = { 0, AT(model->image), 1ULL << 32 },
		.pe_image[15] = AT(model->layout),
		.pe_assembly[1] = AT(model->pe_image),
		.module[34] = AT(model->pe_assembly),
		.type[3] = AT(model->module),
		.chunk = { AT(model->type), .methods = { { 2, 0 }, { 4, 1 } } },
		.header = { AT(model->debug_info), .method = AT(model->chunk.methods[0]),
			    .function_count = 1 },
		/* No extras, and three bounds: the prologue at 0, the IL's 5 at 4, its 9 at 13. */
		.debug_info = { 0, 0x07, 0x03, 0x01, 0x94, 0x00, 0x19, 0x49, 0x00 },
	};
	model_make_image(model);
	model_precompile(model);
}

static inline struct dotnet_code model_compiled(const struct dotnet_model *model)
{
	return (struct dotnet_code){ dotnet_head(DOTNET_COMPILED, AT(model->header)),
				     dotnet_mark(&model->header) };
}

static inline struct dotnet_code model_precompiled(const struct dotnet_model *model, uint32_t start)
{
	return (struct dotnet_code){ dotnet_head(DOTNET_PRECOMPILED, AT(model->section)), start };
}
