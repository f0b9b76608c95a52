#include "store/line_writer.h"

#include "store/line_code.h"

/* Parts are summed as they come, so that they never take much more memory than they end with. */
#define UNTIDY_PARTS 16384

void line_writer_start(struct line_writer *writer, struct sites *sites, const node_vec *nodes,
		       uint64_t extra, uint64_t seed)
{
	*writer = (struct line_writer){ extra, seed, .index_bits.out = &writer->index,
					.row_bits.out = &writer->rows };
	site_path_start(&writer->path, sites, nodes);
}

/* A site that has never had a line takes no room. Once it gets one, the parts that have passed it
 * with a choice of 0 must go on meaning no line. */
static uint32_t choose(struct line_writer *writer, size_t depth, struct frame_line line)
{
	struct site_path *path = &writer->path;

	if (!site_path_has(path, depth)) {
		if (!line.at) {
			map_insert(&writer->lineless, site_path_key(path, depth), NULL);
			return 0;
		}
		if (map_remove(&writer->lineless, site_path_key(path, depth)))
			site_path_choose(path, depth, (struct frame_line){});
	}
	return site_path_choose(path, depth, line);
}

static void tidy(struct line_writer *writer, uint64_t extra)
{
	variants_tidy(&writer->variants, extra, writer->seed++);
	writer->tidy_count = writer->variants.list.count;
}

void line_writer_add(struct line_writer *writer, uint64_t row, const struct bucket_entry *part,
		     const struct frame_line *lines)
{
	struct variants *variants = &writer->variants;
	size_t first = variants->choices.count;

	site_path_move(&writer->path, part->node);
	for (uint32_t depth = 0; depth < writer->path.nodes.count; depth++) {
		uint32_t choice = choose(writer, depth, lines[depth]);

		if (choice)
			vec_push(&variants->choices, { depth, choice });
	}
	vec_push(&variants->list, { row, *part, first, variants->choices.count - first });
	if (variants->list.count > writer->tidy_count + writer->tidy_count / 2 + UNTIDY_PARTS)
		tidy(writer, 2 * writer->extra);
}

void line_writer_add_stack(struct line_writer *writer, uint64_t row,
			   const struct bucket_entry *part, const struct profile *stacks,
			   uint32_t node)
{
	profile_stack(stacks, node, &writer->frames);
	writer->lines.count = 0;
	vec_for_each(id, &writer->frames)
		vec_push(&writer->lines,
			 { stacks->frames.items[*id].at, stacks->frames.items[*id].line });
	line_writer_add(writer, row, part, writer->lines.items);
}

static void put_wide(struct bit_writer *bits, uint64_t value, uint64_t most)
{
	unsigned int width = width_up_to(most);

	bits_put(bits, (uint32_t)value, MIN(width, 32U));
	bits_put(bits, value >> 32, MAX(width, 32U) - 32);
}

static bool is_even(const struct bucket_entry *entry, struct variant_run run)
{
	struct bucket_entry given = {};

	for (size_t i = 0; i < run.count; i++) {
		const struct bucket_entry *part = &run.items[i].part;
		struct bucket_entry even = even_part(entry, &given, part->samples);

		if (!part->samples || part->weight != even.weight || part->events != even.events)
			return false;
		entry_add(&given, part);
	}
	return entry->samples <= INT32_MAX;
}

/* The last variant has what is left. */
static void put_parts(struct bit_writer *bits, const struct bucket_entry *entry,
		      struct variant_run run)
{
	bool even = is_even(entry, run);
	struct bucket_entry given = {};

	bits_put(bits, even, 1);
	for (size_t i = 0; i + 1 < run.count; i++) {
		const struct bucket_entry *part = &run.items[i].part;
		uint64_t left = entry->samples - given.samples;

		if (!even) {
			put_wide(bits, part->samples, left);
			put_wide(bits, part->weight, entry->weight - given.weight);
			put_wide(bits, part->events, entry->events - given.events);
		} else if (left > run.count - i) {
			bits_put_golomb(bits, part->samples - 1,
					samples_order(left, run.count - i));
		}
		entry_add(&given, part);
	}
}

static void put_choice(struct bit_writer *bits, uint32_t choice, uint32_t choices)
{
	if (choices <= 2)
		bits_put(bits, choice, choices - 1);
	else
		bits_put_golomb(bits, choice, choice_order(choices));
}

/* Makes `dense` the variant's choice at each open depth. */
static void spell_out(struct line_writer *writer, const struct variant *variant)
{
	const struct line_choice *choices = variant_choices(&writer->variants, variant);
	id_vec last = writer->dense;
	size_t next = 0;

	writer->dense = writer->last_dense;
	writer->last_dense = last;
	writer->dense.count = 0;
	vec_for_each(depth, &writer->open_depths)
		vec_push(&writer->dense,
			 next < variant->choice_count && choices[next].depth == *depth ?
				 choices[next++].choice :
				 0);
}

/* Variants are sorted, so each starts as the one before it does, and then has a greater choice. */
static void put_choices(struct line_writer *writer, const struct variant *variant, bool is_first)
{
	size_t count = writer->open_depths.count, same = 0;

	spell_out(writer, variant);
	while (!is_first && writer->dense.items[same] == writer->last_dense.items[same])
		same++;
	if (!is_first && count > 1)
		put_choice(&writer->row_bits, count - 1 - same, MIN(count, 8U));
	for (size_t i = same; i < count; i++) {
		uint32_t choices = site_path_choices(&writer->path, writer->open_depths.items[i],
						     writer->known);
		uint32_t least = !is_first && i == same ? writer->last_dense.items[i] + 1 : 0;

		put_choice(&writer->row_bits, writer->dense.items[i] - least,
			   least ? MIN(choices - least, 8U) : choices);
	}
}

/* Makes an entry's variants add up to it. Those that are left with nothing move to its end. */
static struct variant_run fit(struct line_writer *writer, uint64_t row,
			      const struct bucket_entry *entry)
{
	struct variant_run run = variants_find(&writer->variants, row, entry->node);
	size_t kept = 0;

	if (run.count < 2)
		return run;
	variants_share(run, entry, &writer->shares);
	for (size_t i = 0; i < run.count; i++) {
		if (entry_is_empty(&writer->shares.items[i]))
			continue;
		run.items[kept] = run.items[i];
		run.items[kept++].part = writer->shares.items[i];
	}
	run.count = MAX(kept, 1U);
	return run;
}

static void put_entry(struct line_writer *writer, const struct bucket_entry *entry,
		      struct variant_run run, bool has_empty_parts)
{
	struct variant usual = {};

	site_path_move(&writer->path, entry->node);
	find_open_depths(&writer->path, writer->known, &writer->open_depths);
	if (writer->open_depths.count == 0)
		return;
	run = run.count ? run : (struct variant_run){ &usual, 1 };
	if (has_empty_parts || entry->samples > 1)
		bits_put_golomb(&writer->row_bits, run.count - 1, 0);
	if (run.count > 1)
		put_parts(&writer->row_bits, entry, run);
	for (size_t i = 0; i < run.count; i++)
		put_choices(writer, &run.items[i], i == 0);
}

static uint64_t bits_written(const struct bit_writer *bits)
{
	return bits->out->size * 8 + bits->count;
}

static void put_row(struct line_writer *writer, const struct rows *rows, const struct row *row)
{
	AUTO_FREE VEC(struct variant_run) runs = {};
	bool is_usual = true, has_empty_parts = false;

	writer->entries.count = 0;
	rows_entries(rows, row, writer->path.tree->count, &writer->entries);
	vec_for_each(entry, &writer->entries) {
		struct variant_run run = *vec_push(&runs, fit(writer, row_key(row), entry));

		is_usual &= run.count == 0 || (run.count == 1 && !run.items->choice_count);
		has_empty_parts |= run.count > 1 && entry->samples <= 1;
	}
	if (is_usual)
		return;
	bits_put(&writer->row_bits, has_empty_parts, 1);
	for (size_t i = 0; i < runs.count; i++)
		put_entry(writer, &writer->entries.items[i], runs.items[i], has_empty_parts);
}

void line_writer_write_rows(struct line_writer *writer, const struct rows *rows, size_t first,
			    size_t end)
{
	struct site_path *path = &writer->path;

	tidy(writer, writer->extra);
	site_path_start(path, path->sites, path->tree);
	bits_put_golomb(&writer->index_bits, end - first, 4);
	bits_put_golomb(&writer->index_bits, path->sites->line_count - writer->known, 12);
	writer->known = path->sites->line_count;
	for (size_t i = first; i < end; i++) {
		uint64_t before = bits_written(&writer->row_bits);

		put_row(writer, rows, &rows->list.items[i]);
		bits_put_golomb(&writer->index_bits, bits_written(&writer->row_bits) - before,
				ROW_SIZE_ORDER);
	}
	writer->variants.list.count = writer->variants.choices.count = writer->tidy_count = 0;
	map_free(&writer->lineless);
}

void line_writer_finish(struct line_writer *writer, bool has_own_tree, struct buf *out)
{
	const struct buf *sites = &writer->path.sites->unwritten;

	if (writer->known == 0)
		return;
	bits_flush(&writer->index_bits);
	bits_flush(&writer->row_bits);
	buf_add_blob(out, sites->data, has_own_tree ? sites->size : 0);
	buf_add_blob(out, writer->index.data, writer->index.size);
	buf_add(out, writer->rows.data, writer->rows.size);
}

void line_writer_free(struct line_writer *writer)
{
	site_path_free(&writer->path);
	variants_free(&writer->variants);
	map_free(&writer->lineless);
	buf_free(&writer->index);
	buf_free(&writer->rows);
	vec_free(&writer->entries);
	vec_free(&writer->shares);
	vec_free(&writer->open_depths);
	vec_free(&writer->dense);
	vec_free(&writer->lines);
	vec_free(&writer->frames);
	vec_free(&writer->last_dense);
}
