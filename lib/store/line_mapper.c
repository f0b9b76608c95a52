#include "store/line_mapper.h"

void line_mapper_start(struct line_mapper *mapper, const struct record *record,
		       const struct rows *rows)
{
	mapper->row = 0;
	mapper->placer.profile = mapper->frames->into;
	body_read_lines(mapper->reader, record, rows);
}

static uint32_t copy_variant(struct line_mapper *mapper, const struct variant *variant)
{
	struct line_reader *reader = &mapper->reader->lines;
	const frame_line_vec *lines = line_reader_lines(reader, variant);

	vec_resize(&mapper->functions, lines->count);
	for (size_t depth = 0; depth < lines->count; depth++)
		mapper->functions.items[depth] = frame_reader_frame(
			mapper->frames,
			reader->path.tree->items[reader->path.nodes.items[depth]].frame);
	return line_placer_add(&mapper->placer, &mapper->functions, lines->items, lines->count);
}

void line_mapper_divide(struct line_mapper *mapper, const struct rows *rows, size_t index,
			entry_vec *entries)
{
	const struct variants *variants = &mapper->reader->lines.variants;
	entry_vec whole = *entries;

	if (mapper->row != index + 1)
		body_read_variants(mapper->reader, rows, index);
	mapper->row = index + 1;
	*entries = mapper->divided;
	entries->count = 0;
	vec_for_each(entry, &whole) {
		struct variant_run run =
			variants_find(variants, row_key(&rows->list.items[index]), entry->node);

		variants_share(run, entry, &mapper->shares);
		for (size_t i = 0; i < run.count; i++)
			if (!entry_is_empty(&mapper->shares.items[i]))
				vec_push(entries, mapper->shares.items[i])->node =
					copy_variant(mapper, &run.items[i]);
	}
	mapper->divided = whole;
}

size_t line_mapper_bytes(const struct line_mapper *mapper)
{
	return map_bytes(&mapper->placer.frames) + vec_bytes(&mapper->divided) +
	       sites_bytes(&mapper->reader->sites) + line_reader_bytes(&mapper->reader->lines);
}

void line_mapper_free(struct line_mapper *mapper)
{
	line_placer_free(&mapper->placer);
	vec_free(&mapper->functions);
	vec_free(&mapper->shares);
	vec_free(&mapper->divided);
}
