#include "store/line_reader.h"

#include "store/line_code.h"

static bool read_index(struct line_reader *reader, struct cursor index, size_t row_count)
{
	struct bit_reader bits = { index.at, .end = index.end };
	struct line_row row = {};

	while (reader->rows.count < row_count && bits.count >= 0) {
		uint32_t count = bits_get_golomb(&bits, 4);

		row.known += bits_get_golomb(&bits, 12);
		for (; count && bits.count >= 0; count--) {
			row.start += row.size;
			row.size = bits_get_golomb(&bits, ROW_SIZE_ORDER);
			vec_push(&reader->rows, row);
		}
	}
	/* A read that wants no off-CPU time has left out the standing waits, which come last. */
	return bits.count >= 0 && reader->rows.count >= row_count &&
	       row.start + row.size <= 8 * cursor_left(&reader->bits) &&
	       row.known <= reader->path.sites->line_count;
}

bool line_reader_open(struct line_reader *reader, const struct rows *rows, const node_vec *nodes,
		      struct sites *shared)
{
	struct cursor in = cursor_over(reader->blob.data, reader->blob.size), sites, index;

	sites_free(&reader->own_sites);
	site_path_start(&reader->path, shared ?: &reader->own_sites, nodes);
	reader->rows.count = 0;
	if (reader->blob.size == 0) {
		vec_resize(&reader->rows, rows->list.count);
		return true;
	}
	sites = cursor_blob(&in);
	index = cursor_blob(&in);
	reader->bits = in;
	return !in.failed && sites_decode(sites, nodes, &reader->own_sites) &&
	       read_index(reader, index, rows->list.count);
}

static uint64_t get_wide(struct bit_reader *bits, uint64_t most)
{
	unsigned int width = width_up_to(most);
	uint64_t low = bits_get(bits, MIN(width, 32U));
	uint64_t value = low | (uint64_t)bits_get(bits, MAX(width, 32U) - 32) << 32;

	return MIN(value, most);
}

static bool get_parts(struct bit_reader *bits, const struct bucket_entry *entry,
		      struct variant_run run)
{
	bool even = bits_get(bits, 1);
	struct bucket_entry given = {};

	for (size_t i = 0; i < run.count; i++) {
		struct bucket_entry left = { entry->node, entry->samples - given.samples,
					     entry->weight - given.weight,
					     entry->events - given.events };
		struct bucket_entry *part = &run.items[i].part;
		uint64_t samples = 1;

		*part = left;
		if (i + 1 == run.count)
			break;
		if (even) {
			if (left.samples > run.count - i)
				samples += bits_get_golomb(
					bits,
					samples_order(MIN(left.samples, INT32_MAX), run.count - i));
			if (samples > left.samples)
				return false;
			*part = even_part(entry, &given, samples);
		} else {
			part->samples = get_wide(bits, left.samples);
			part->weight = get_wide(bits, left.weight);
			part->events = get_wide(bits, left.events);
		}
		entry_add(&given, part);
	}
	return true;
}

static uint32_t get_choice(struct bit_reader *bits, uint32_t choices)
{
	return choices <= 2 ? bits_get(bits, choices - 1) :
			      bits_get_golomb(bits, choice_order(choices));
}

/* `dense` holds the choices of the variant before. */
static bool get_choices(struct line_reader *reader, struct bit_reader *bits,
			struct variant *variant, bool is_first)
{
	size_t count = reader->open_depths.count;
	size_t changed = is_first ? count : 1ULL + get_choice(bits, MIN(count, 8U));
	uint32_t *dense = reader->dense.items;

	if (changed > count)
		return false;
	for (size_t i = count - changed; i < count; i++) {
		uint32_t choices = site_path_choices(&reader->path, reader->open_depths.items[i],
						     reader->known);
		uint32_t least = !is_first && i == count - changed ? dense[i] + 1 : 0;

		if (least >= choices)
			return false;
		dense[i] = get_choice(bits, least ? MIN(choices - least, 8U) : choices);
		if (dense[i] >= choices - least)
			return false;
		dense[i] += least;
	}
	variant->first_choice = (uint32_t)reader->variants.choices.count;
	for (size_t i = 0; i < count; i++)
		if (dense[i])
			vec_push(&reader->variants.choices,
				 { reader->open_depths.items[i], dense[i] });
	variant->choice_count = (uint32_t)reader->variants.choices.count - variant->first_choice;
	return true;
}

/* The last variant in the list is the whole entry. This divides it. */
static bool divide(struct line_reader *reader, struct bit_reader *bits, uint32_t row_bits,
		   bool has_empty_parts)
{
	const struct variant whole = vec_last(&reader->variants.list);
	struct variant_run run = { .count = 1 };

	site_path_move(&reader->path, whole.part.node);
	find_open_depths(&reader->path, reader->known, &reader->open_depths);
	if (reader->open_depths.count == 0)
		return true;
	if (has_empty_parts || whole.part.samples > 1)
		run.count += bits_get_golomb(bits, 0);
	if (run.count > row_bits)
		return false;
	for (size_t i = 1; i < run.count; i++)
		vec_push(&reader->variants.list, whole);
	run.items = &vec_last(&reader->variants.list) + 1 - run.count;
	if (run.count > 1 && !get_parts(bits, &whole.part, run))
		return false;
	vec_resize(&reader->dense, reader->open_depths.count);
	for (size_t i = 0; i < run.count; i++)
		if (!get_choices(reader, bits, &run.items[i], i == 0))
			return false;
	return bits->count >= 0;
}

bool line_reader_read_row(struct line_reader *reader, const struct rows *rows, size_t index)
{
	const struct line_row *place = &reader->rows.items[index];
	const struct row *row = &rows->list.items[index];
	struct bit_reader bits = {};
	bool has_empty_parts = false;

	reader->known = place->known;
	reader->entries.count = reader->variants.list.count = reader->variants.choices.count = 0;
	if (!rows_entries(rows, row, reader->path.tree->count, &reader->entries))
		return false;
	if (place->size) {
		bits = (struct bit_reader){ reader->bits.at + place->start / 8,
					    .end = reader->bits.end };
		bits_get(&bits, place->start % 8);
		has_empty_parts = bits_get(&bits, 1);
	}
	vec_for_each(entry, &reader->entries) {
		vec_push(&reader->variants.list, { row_key(row), .part = *entry });
		if (place->size && !divide(reader, &bits, place->size, has_empty_parts))
			return false;
	}
	return true;
}

const frame_line_vec *line_reader_lines(struct line_reader *reader, const struct variant *variant)
{
	const struct line_choice *choices = variant_choices(&reader->variants, variant);
	struct site_path *path = &reader->path;
	size_t next = 0;

	site_path_move(path, variant->part.node);
	vec_resize(&reader->lines, path->nodes.count);
	for (size_t depth = 0; depth < path->nodes.count; depth++) {
		uint32_t found = path->found.items[depth];
		uint32_t choice = next < variant->choice_count && choices[next].depth == depth ?
					  choices[next++].choice :
					  0;
		const struct site_line *line =
			found ? site_line(&path->sites->list.items[found - 1], choice) : NULL;

		reader->lines.items[depth] =
			line && line->number < reader->known ? line->line : (struct frame_line){};
	}
	return &reader->lines;
}

size_t line_reader_bytes(const struct line_reader *reader)
{
	return reader->blob.size + sites_bytes(&reader->own_sites) +
	       vec_bytes(&reader->variants.list) + vec_bytes(&reader->variants.choices) +
	       vec_bytes(&reader->entries);
}

void line_reader_free(struct line_reader *reader)
{
	buf_free(&reader->blob);
	sites_free(&reader->own_sites);
	site_path_free(&reader->path);
	vec_free(&reader->rows);
	variants_free(&reader->variants);
	vec_free(&reader->entries);
	vec_free(&reader->open_depths);
	vec_free(&reader->dense);
	vec_free(&reader->lines);
}
